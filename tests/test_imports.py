import subprocess
import sys
from pathlib import Path

import pytest

import gpcore


@pytest.mark.parametrize(("part", "other"), [("theory", "simulation"), ("simulation", "theory")])
def test_theory_and_simulation_stay_independent(part, other):
    files = list((Path(gpcore.__file__).parent / part).rglob("*.py"))
    assert len(files) > 1
    assert not [file for file in files if f"gpcore.{other}" in file.read_text(encoding="utf-8")]


def test_heavy_libraries_wait_until_they_are_used():
    script = "import sys, gpcore; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gpcore" in loaded
    assert not {"matplotlib", "numba", "sklearn", "IPython", "pandas"} & set(loaded)
