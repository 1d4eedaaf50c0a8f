"""The random-walk kernel on one graph, as a matrix or as sparse products."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from gpcore._arguments import Array, Indices, require_memory
from gpcore._linalg import diagonal
from gpcore.kernels.random_walk import RandomWalk
from gpcore.spaces.adjacency import Adjacency

MOST_DENSE = 1500  # vertices, up to which the whole matrix is the quickest way to any part of it


class Walk:
    """C = S Bᵖ S, where S = diag √(variance / κ)."""

    def __init__(self, adjacency: Adjacency, kernel: RandomWalk) -> None:
        self.kernel, self.size = kernel, adjacency.shape[0]
        degrees = adjacency.sum(axis=1)
        roots = sparse.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
        stay = np.full(self.size, 1 - 1 / kernel.a)
        if kernel.normalize == "local" or not degrees.any():
            stay[degrees == 0] = 1  # normalisation cancels it, and a high power would underflow
        self.step: Any = (roots @ adjacency @ roots / kernel.a + sparse.diags_array(stay)).tocsr()

    def walk(self, vectors: Any, steps: int) -> Any:
        for _ in range(steps):
            vectors = self.step @ vectors
        return vectors

    def _scales(self, returns: Array) -> Array:
        kappa = returns if self.kernel.normalize == "local" else np.full(self.size, returns.mean())
        return np.sqrt(self.kernel.variance / kappa)

    @cached_property
    def matrix(self) -> Array:
        require_memory(4 * self.size**2, f"a kernel matrix on {self.size} vertices", "use fewer")
        half, odd = divmod(self.kernel.p, 2)
        if half > 40:
            root = np.linalg.matrix_power(self.step.toarray(), half)
        else:
            root = self.walk(np.eye(self.size), half)
        power: Array = root.T @ self.walk(root, odd)
        scales = self._scales(diagonal(power))
        power *= np.outer(scales, scales)
        return power

    def _half_rows(self, vertices: Indices) -> Any:
        """Rows of B^⌊p/2⌋, which are sparse unless the graph has hubs."""
        shape = (len(vertices), self.size)
        rows = sparse.csr_array((np.ones(shape[0]), vertices, np.arange(shape[0] + 1)), shape=shape)
        for _ in range(self.kernel.p // 2):
            rows = rows @ self.step
        return rows

    def _odd_step(self, rows: Any) -> Any:
        return rows @ self.step if self.kernel.p % 2 else rows

    @cached_property
    def returns(self) -> Array:
        """diag Bᵖ, a block of rows at a time."""
        returns, start, count = np.empty(self.size), 0, 64
        while start < self.size:
            vertices = np.arange(start, min(start + count, self.size))
            rows = self._half_rows(vertices)
            returns[vertices] = rows.multiply(self._odd_step(rows)).sum(axis=1)
            start, count = start + count, max(1, min(2 * count, count * 2**21 // rows.nnz))
        return returns

    @cached_property
    def scales(self) -> Array:
        return self._scales(self.returns)

    def variances(self) -> Array:
        if self.size <= MOST_DENSE:
            return diagonal(self.matrix)
        return self.scales**2 * self.returns

    def block(self, first: Indices, second: Indices) -> Array:
        """C[first, second]."""
        if self.size <= MOST_DENSE:
            return self.matrix[np.ix_(first, second)]
        power: Array = (
            self._odd_step(self._half_rows(first)) @ self._half_rows(second).T
        ).toarray()
        return power * np.outer(self.scales[first], self.scales[second])

    def times(self, vectors: Array) -> Array:
        """C times each column."""
        if self.size <= MOST_DENSE:
            return self.matrix @ vectors
        product: Array = self.walk(self.scales[:, None] * vectors, self.kernel.p)
        product *= self.scales[:, None]
        return product
