"""One graph, whose vertices are the inputs."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from gpcore._arguments import Array, Indices, Seed, generator, instance, integer
from gpcore._names import in_order
from gpcore.kernels.base import Kernel
from gpcore.kernels.custom import Custom
from gpcore.kernels.random_walk import RandomWalk
from gpcore.spaces.adjacency import Adjacency, edges_of, simplify, symmetric
from gpcore.spaces.base import Inputs
from gpcore.spaces.covariances import Covariance, Stored
from gpcore.spaces.finite import FiniteSpace, probabilities
from gpcore.spaces.walk import Walk


class Graph(FiniteSpace):
    """An undirected graph, from a networkx graph or a dense or sparse adjacency matrix.

    Inputs are vertex names; a matrix names its vertices 0, 1, ... Directed edges, repeats and
    loops are merged or dropped with one ``GraphWarning`` that counts them.

    Args:
        source: the graph.
        weight: None gives every edge the weight 1. Otherwise, the name of an edge attribute, or
            True for a matrix's entries. Weights are similarities, not distances.
        input_weights: how often each vertex is drawn, for training and testing alike, as a
            list in the order of ``vertices`` or a mapping from names. Uniform by default.

    Attributes:
        vertices: the names, in the order of every per-vertex result.
        adjacency: the symmetric sparse adjacency matrix. Treat it as read-only.
    """

    kernel_types = (RandomWalk, Custom)
    vertices: Sequence[Hashable]
    adjacency: Adjacency

    def __init__(
        self,
        source: Any,
        weight: str | bool | None = None,
        *,
        input_weights: ArrayLike | Mapping[Any, float] | None = None,
    ) -> None:
        instance("weight", weight, (str, bool, type(None)), '"weight", True or None')
        edges = edges_of(source, weight)
        self.adjacency, self.vertices = simplify(edges), tuple(edges.names)
        self._names = self.vertices
        weights = in_order("input_weights", input_weights, self.vertices)
        self.input_weights = probabilities(weights, len(self.vertices))
        self._covariances = {}

    @property
    def num_vertices(self) -> int:
        """V."""
        return self.size

    @property
    def num_edges(self) -> int:
        """The number of undirected edges."""
        return int(self.adjacency.nnz) // 2

    def sample_inputs(self, n: int, seed: Seed = None) -> Inputs:
        """Draw n vertex names, with replacement."""
        picks = generator(seed).choice(self.size, integer("n", n, at_least=0), p=self.input_weights)
        plain = all(type(name) is int for name in self.vertices)
        return np.fromiter((self.vertices[i] for i in picks), np.intp if plain else object, n)

    def _new_covariance(self, kernel: RandomWalk | Custom) -> Covariance:
        if isinstance(kernel, Custom):
            return Stored(kernel.among(np.empty(0)))
        return Walk(self.adjacency, kernel)

    def _check_kernel(self, kernel: Kernel) -> None:
        super()._check_kernel(kernel)
        if isinstance(kernel, Custom) and callable(kernel.function_or_matrix):
            raise TypeError(
                "on a Graph, Custom needs the matrix among all vertices, in their order"
            )

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: i for i, name in enumerate(self.vertices)}

    def _inputs(self, x: Any) -> Inputs:
        if isinstance(x, str) or not isinstance(x, Iterable):
            raise TypeError(f"x must be a list of vertex names, such as [{x!r}]")
        if isinstance(x, Iterator):
            raise TypeError("x is an iterator, which can be read only once; pass list(x)")
        names = list(x)
        if any(isinstance(name, bool | np.bool_) for name in names):
            raise TypeError("x must be a list of vertex names, not a mask")
        try:
            return np.array([self._positions[name] for name in names], np.intp)[:, None]
        except KeyError as error:
            raise ValueError(
                f"x names {error.args[0]!r}, which is not a vertex; the names are like "
                f"{self.vertices[0]!r}"
            ) from None
        except TypeError:
            raise TypeError("x must be a flat list of vertex names") from None

    @cached_property
    def _components(self) -> Indices:
        return csgraph.connected_components(self.adjacency, directed=False)[1].astype(np.intp)

    @property
    def _is_forest(self) -> bool:
        return self.num_edges == self.size - 1 - int(self._components.max())

    def _edges(self) -> tuple[Indices, Array]:
        upper = sparse.triu(self.adjacency, format="coo")
        return np.array([upper.row, upper.col], np.intp), upper.data

    def _thinned(self, fraction: float, rng: np.random.Generator) -> "Graph":
        """The graph with each edge kept independently."""
        if fraction == 1:
            return self
        ends, weights = self._edges()
        kept = rng.random(len(weights)) < fraction
        thinned = copy.copy(self)
        thinned.__dict__.pop("_components", None)
        thinned.adjacency, thinned._covariances = (
            symmetric(self.size, ends[:, kept], weights[kept]),
            {},
        )
        return thinned

    def __repr__(self) -> str:
        return f"Graph({self.num_vertices} vertices, {self.num_edges} edges)"
