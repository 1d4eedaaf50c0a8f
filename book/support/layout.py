"""Positions at which to draw a graph that comes without coordinates."""

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

Positions = NDArray[np.float64]


def layout(adjacency: sparse.csr_array, seed: int) -> Positions:
    """Lay out each component in a square whose area is its size, and fill rows with these."""
    labels = csgraph.connected_components(adjacency, directed=False)[1]
    components = np.split(np.argsort(labels), np.cumsum(np.bincount(labels))[:-1])
    positions, width = np.empty((len(labels), 2)), 1.2 * len(labels) ** 0.5
    left = top = bottom = 0.0
    for members in sorted(components, key=len, reverse=True):
        side = len(members) ** 0.5
        if left + side > width:
            left, top = 0.0, bottom
        points = _connected(adjacency[members][:, members], seed)
        points -= (points.max(axis=0) + points.min(axis=0)) / 2
        points *= 0.45 * (side - 0.8) / max(np.abs(points).max(), 1e-12)
        positions[members] = points + [left + side / 2, top - side / 2]
        left, bottom = left + side, min(bottom, top - side)
    return positions


def _connected(adjacency: sparse.csr_array, seed: int) -> Positions:
    """A circle, springs, or the main axes of the distances to 30 landmarks, by size."""
    size = adjacency.shape[0]
    if size <= 4:
        angles = 2 * np.pi * np.arange(size) / size
        return np.column_stack([np.cos(angles), np.sin(angles)])
    if size <= 400:
        network = nx.from_scipy_sparse_array(adjacency)
        return np.array(list(nx.spring_layout(network, weight=None, seed=seed).values()))
    rng = np.random.default_rng(seed)
    landmarks = rng.choice(size, 30, replace=False)
    hops = csgraph.dijkstra(adjacency, indices=landmarks, unweighted=True).T
    hops += rng.random(hops.shape)  # parts vertices that have the same distances
    hops -= hops.mean(axis=1, keepdims=True)  # or the first axis would only measure remoteness
    return np.linalg.svd(hops - hops.mean(axis=0), full_matrices=False).U[:, :2].copy()
