"""A computed layout keeps components apart and neighbours close."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import layout


def test_components_do_not_overlap_and_none_collapses():
    parts = [nx.path_graph(size) for size in (1, 30, 2, 1, 7, 3)] + [nx.grid_2d_graph(21, 21)]
    graph = nx.disjoint_union_all(parts)
    xy = layout(nx.to_scipy_sparse_array(graph), seed=0)
    assert pdist(xy).min() > 0
    boxes = [xy[list(members)] for members in nx.connected_components(graph)]
    for one, other in itertools.combinations(boxes, 2):
        assert any((one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0)))


@pytest.mark.parametrize("side", [10, 25], ids=["springs", "landmarks"])
def test_neighbours_lie_closer_than_strangers(side):
    adjacency = nx.to_scipy_sparse_array(nx.grid_2d_graph(side, side))
    xy, (first, second) = layout(adjacency, seed=0), adjacency.nonzero()
    assert np.linalg.norm(xy[first] - xy[second], axis=1).mean() < pdist(xy).mean() / 3
