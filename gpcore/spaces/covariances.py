"""A kernel on a finite space: the whole matrix, or just what is asked of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpcore._arguments import Array, Indices
from gpcore._linalg import diagonal


class Covariance(ABC):
    @property
    @abstractmethod
    def matrix(self) -> Array:
        """All of C. Callers must not change it."""

    def block(self, first: Indices, second: Indices) -> Array:
        return self.matrix[np.ix_(first, second)]

    def variances(self) -> Array:
        return diagonal(self.matrix)

    def times(self, columns: Array) -> Array:
        return self.matrix @ columns


class Stored(Covariance):
    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    @property
    def matrix(self) -> Array:
        return self._matrix


class Computed(Covariance):
    """A function of the rows of a table, evaluated only where it is needed."""

    def __init__(self, function: Callable[[Array, Array], Array], rows: Array) -> None:
        self.function, self.rows = function, rows

    @cached_property
    def matrix(self) -> Array:
        return self.function(self.rows, self.rows)

    def block(self, first: Indices, second: Indices) -> Array:
        return self.function(self.rows[first], self.rows[second])

    def variances(self) -> Array:
        chunks = np.array_split(self.rows, len(self.rows) // 64 + 1)
        return np.concatenate([diagonal(self.function(chunk, chunk)) for chunk in chunks])


class NoCovariance(Covariance):
    def __init__(self, size: int) -> None:
        self.size = size

    @property
    def matrix(self) -> Array:
        return np.broadcast_to(0.0, (self.size, self.size))

    def times(self, columns: Array) -> Array:
        return np.zeros_like(columns)
