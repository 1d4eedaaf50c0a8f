"""Binary inputs, whose eigenfunctions are the parities."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gpcore._arguments import Array, Seed, generator, integer, require_memory, settle
from gpcore.kernels.dot_product import DotProduct
from gpcore.kernels.stationary import RBF, StationaryKernel
from gpcore.spaces import krawtchouk
from gpcore.spaces.base import Inputs, Space, Spectrum, coordinates

CubeKernel = StationaryKernel | DotProduct


@dataclass(frozen=True)
class Hypercube(Space):
    """The corners {-1, +1}^d, drawn uniformly.

    Level s holds the C(d, s) products of s distinct coordinates. For ``RBF``::

        Λₛ = ((1 + t) / 2)^(d - s) ((1 - t) / 2)^s,    t = exp(-2 / l²)
    """

    dim: int
    kernel_types = (StationaryKernel, DotProduct)

    def __post_init__(self) -> None:
        settle(self, dim=integer("dim", self.dim, at_least=1))
        require_memory(32 * self.dim, f"dim={self.dim}", "use stage_curve at a smaller dim")

    @property
    def size(self) -> int:
        """V = 2^d."""
        return 1 << self.dim

    def all_inputs(self) -> Array:
        """Every corner, as an array of shape (2^d, d)."""
        floats = 3 * self.dim * 2.0 ** min(self.dim, 500)
        require_memory(floats, f"listing the corners for dim={self.dim}", "use sample_inputs")
        return 1.0 - 2 * (np.arange(self.size)[:, None] >> np.arange(self.dim) & 1)

    def sample_inputs(self, n: int, seed: Seed = None) -> Inputs:
        """Draw n corners, as an array of shape (n, d)."""
        shape = (integer("n", n, at_least=0), self.dim)
        require_memory(3 * shape[0] * shape[1], f"a draw of {n} inputs", "lower n or dim")
        return 1.0 - 2 * generator(seed).integers(2, size=shape)

    def gram(self, kernel: CubeKernel, x: Inputs, x2: Inputs) -> Array:
        return self._look_up(_values(kernel, self.dim), x, x2)

    def spectrum(self, kernel: CubeKernel) -> Spectrum:
        if isinstance(kernel, RBF):
            odds = math.tanh(kernel.lengthscale**-2)
            variances = kernel.variance * krawtchouk.binomial_law(self.dim, odds)
        elif isinstance(kernel, DotProduct) and not callable(kernel.f):
            variances = kernel.variance * krawtchouk.variances_of_series(self.dim, kernel.f)
        else:
            variances = krawtchouk.variances_of_values(_values(kernel, self.dim))
        counts = krawtchouk.binomials(self.dim)
        return Spectrum(np.arange(self.dim + 1.0), variances / counts, counts, variances)

    def _look_up(self, by_distance: Array, x: Inputs, x2: Inputs) -> Array:
        # Indexed by x·x' = d - 2h itself, negative values wrapping round, to save a pass.
        table = np.zeros(2 * self.dim + 1)
        table[np.arange(self.dim, -self.dim - 1, -2)] = by_distance
        return table[(x @ x2.mT).astype(np.intp)]

    def _inputs(self, x: Any) -> Inputs:
        corners = coordinates(x, self.dim)
        if (np.abs(corners) != 1).any():
            raise ValueError("x must hold only -1 and +1 on a Hypercube; for bits b, pass 2b - 1")
        return corners

    def _mean_product(self, first: CubeKernel, second: CubeKernel, x: Inputs) -> Array:
        return self._look_up(_product_values(first, second, self.dim), x, x)

    def _may_be_singular(self, kernel: Any) -> bool:
        return isinstance(kernel, DotProduct)


def at_overlap(kernel: CubeKernel, u: Array, dim: int) -> Array:
    """f(u). Corners with overlap u = x·x'/d are √(2d(1 - u)) apart."""
    if isinstance(kernel, DotProduct):
        return kernel.at_overlap(u)
    return kernel.at_distance(np.sqrt(2 * dim * (1 - u)))


@lru_cache(maxsize=32)
def _values(kernel: CubeKernel, dim: int) -> Array:
    """C at each Hamming distance."""
    values = at_overlap(kernel, 1 - 2 * np.arange(dim + 1) / dim, dim)
    if isinstance(kernel, DotProduct) and callable(kernel.f):
        krawtchouk.variances_of_values(values)  # refuses an f that is no covariance
    return values


@lru_cache(maxsize=32)
def _product_values(first: CubeKernel, second: CubeKernel, dim: int) -> Array:
    """The kernel with eigenvalues ΛΛ' at each Hamming distance; huge levels add nothing to it."""
    space = Hypercube(dim)
    levels, table = krawtchouk.polynomials(dim)
    return (space.spectrum(first).variances * space.spectrum(second).eigenvalues)[levels] @ table
