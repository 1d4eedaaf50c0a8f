import pytest
from mutants import MUTANTS, ROOT


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.formula)
def test_each_mutant_still_has_its_place(mutant):
    source = (ROOT / "gpcore" / mutant.file).read_text(encoding="utf-8")
    assert source.count(mutant.right) == 1
    assert (ROOT / "tests" / mutant.tests).exists()
