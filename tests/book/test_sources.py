import re
from pathlib import Path

import nbformat
import pytest
import yaml

import gpcore

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("book/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_stores_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata


def test_the_contents_list_every_page_and_the_chapters_in_order():
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    listed = [toc["root"], *(entry["file"] for part in toc["parts"] for entry in part["chapters"])]
    chapters = [f"book/{path.stem}" for path in NOTEBOOKS]
    reference = [f"book/reference/{path.stem}" for path in ROOT.glob("book/reference/*.md")]
    assert listed[: len(chapters)] == chapters
    assert sorted(listed[len(chapters) :]) == sorted(reference)


def test_the_api_page_lists_exactly_the_public_names():
    page = (ROOT / "book/reference/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\.\. auto\w+:: (\w+)", page, re.M)) == sorted(gpcore.__all__)
