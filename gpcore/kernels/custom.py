"""A user's own kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpcore._arguments import Array, finite_array, settle
from gpcore._linalg import diagonal
from gpcore._names import Names, split_names
from gpcore.kernels.base import Kernel


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Kernel):
    """Your own kernel on ``Points``, or as a matrix on a ``Graph`` too.

    ``function_or_matrix`` is a scikit-learn kernel, a function that takes arrays of shapes (n, d)
    and (m, d) to the (n, m) covariances, or the V × V matrix among all the inputs. One that is
    not symmetric and positive semi-definite, to about seven digits, is refused.
    """

    function_or_matrix: Any
    _labels: Names | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function_or_matrix):
            matrix = checked_covariance(finite_array("the matrix", self.function_or_matrix))
            settle(self, _labels=split_names(self.function_or_matrix)[0], function_or_matrix=matrix)

    def among(self, x: Array) -> Array:
        """The covariance of the rows of x."""
        given = self.function_or_matrix
        if not callable(given):
            return self.variance * np.asarray(given, dtype=np.float64)
        matrix = finite_array("the kernel's matrix", given(x, x.copy()))
        if matrix.shape != (len(x), len(x)):
            raise ValueError(
                f"the kernel function must return a {len(x)} by {len(x)} matrix for two arrays "
                f"of {len(x)} rows, not shape {matrix.shape}"
            )
        if hasattr(given, "diag") and not np.allclose(given.diag(x), diagonal(matrix), 1e-6, 0):
            raise ValueError("the kernel has a white-noise part; move that to noise_var")
        return self.variance * checked_covariance(matrix)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Custom) or self.variance != other.variance:
            return False
        first, second = self.function_or_matrix, other.function_or_matrix
        return first is second or (not callable(first) and np.array_equal(first, second))

    def __hash__(self) -> int:
        return hash(self.variance)

    def __repr__(self) -> str:
        given = self.function_or_matrix
        name = getattr(given, "__name__", given) if callable(given) else f"{given.shape} matrix"
        return f"Custom({name}, variance={self.variance})"


def checked_covariance(matrix: Array) -> Array:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(f"a kernel's matrix must be square, not of shape {matrix.shape}")
    slack = 1e-7 * np.abs(matrix).max() + 1e-300
    if np.abs(matrix - matrix.T).max() > slack:
        raise ValueError("the kernel is not symmetric: C(x, x') differs from C(x', x)")
    symmetric: Array = (matrix + matrix.T) / 2
    shifted = symmetric.copy()
    diagonal(shifted)[:] += slack * len(matrix) ** 0.5  # what errors of that size can add up to
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        raise ValueError(
            "the kernel is not positive semi-definite on these inputs, so it is no covariance"
        ) from None
    symmetric.flags.writeable = False
    return symmetric
