import warnings
from typing import NamedTuple

import pytest

import gpcore as gp


class Result(NamedTuple):
    vertices: tuple
    edges: dict
    warning: str


@pytest.fixture
def read(tmp_path):
    """Save text or bytes and read them back. Edges are keyed like "a-b", in sorted order."""

    def read(content, *args, name="graph.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            graph = gp.read_graph(path, *args, **options)
        assert [(w.category, w.filename) for w in caught] in ([], [(gp.GraphWarning, __file__)])
        names = graph.vertices
        edges = {
            "-".join(sorted([names[i], names[j]])): value
            for (i, j), value in graph.adjacency.todok().items()
        }
        return Result(names, edges, str(caught[0].message) if caught else "")

    return read
