"""Kernels on the periodic interval that act on n points in a time proportional to n.

Both kinds take sorted inputs x, and weights b with one column for each probe. ``variance`` is
bᵀCb. ``complete`` keeps the weights at the test inputs, and chooses those at the training
inputs to minimise bᵀCb + σ² Σ b², which makes them minus the student's K⁻¹k.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from gpcore._arguments import Array
from gpcore._linalg import diagonal
from gpcore.kernels.base import Kernel
from gpcore.kernels.stationary import MB2, OU, Matern, StationaryKernel

MOST_WAVES = 300


@dataclass(frozen=True)
class Waves:
    """A kernel whose eigenvalues are negligible beyond a few wavenumbers."""

    eigenvalues: Array

    @property
    def floats_per_input(self) -> int:
        return 4 * len(self.eigenvalues)

    def features(self, x: Array) -> Array:
        """Ψ, with C = ΨΨᵀ: the cosine and sine of each wavenumber, side by side."""
        waves = np.ones((len(x), len(self.eigenvalues)), complex)
        waves[:, 1:] = np.exp(2j * np.pi * x)[:, None]
        np.cumprod(waves, axis=1, out=waves)
        waves *= np.sqrt(self.eigenvalues * np.where(np.arange(waves.shape[1]), 2, 1))
        return waves.view(np.float64)

    def variance(self, x: Array, b: Array) -> float:
        return float(((self.features(x).T @ b) ** 2).sum())

    def complete(self, x: Array, b: Array, train: NDArray[np.bool_], noise_var: float) -> Array:
        design = self.features(x[train])
        normal = design.T @ design
        diagonal(normal)[:] += noise_var
        completed = b.copy()
        completed[train] = -design @ np.linalg.solve(normal, self.features(x[~train]).T @ b[~train])
        return completed


@dataclass(frozen=True)
class Markov:
    """A half-integer Matérn kernel, C(r) = Σₖ cₖ Tₖ(r) with Tₖ(r) = exp(-λr) (λr)ᵏ / k!.

    The sums fᵏᵢ = Σ Tₖ(xᵢ - xⱼ) bⱼ over all earlier points obey a recurrence::

        fᵏᵢ = Σₗ Tₖ₋ₗ(gap) fˡᵢ₋₁ + Tₖ(gap) bᵢ₋₁

    Closing it round the circle adds up every shifted copy of the kernel.
    """

    rate: float
    coefficients: tuple[float, ...]

    @property
    def floats_per_input(self) -> int:
        return 16 * (2 * len(self.coefficients) + 1) ** 2

    def transfers(self, x: Array) -> list[Array]:
        """Tₖ of the gap before each point."""
        z = self.rate * np.diff(x, prepend=x[-1] - 1)
        return [np.exp(-z) * z**k / math.factorial(k) for k in range(len(self.coefficients))]

    def variance(self, x: Array, b: Array) -> float:
        transfers, sums = self.transfers(x), list[Array]()
        band = np.array([-transfers[0], np.ones(len(x))]).T
        for k, transfer in enumerate(transfers):
            source = transfer[:, None] * np.roll(b, 1, axis=0)
            for lower in range(k):
                source += transfers[k - lower][:, None] * np.roll(sums[lower], 1, axis=0)
            sums.append(_solve_cyclic(band, 1, source))
        cross = sum(c * np.vdot(b, f) for c, f in zip(self.coefficients, sums, strict=True))
        return float(self.coefficients[0] * np.vdot(b, b) + 2 * cross)

    def complete(self, x: Array, b: Array, train: NDArray[np.bool_], noise_var: float) -> Array:
        # The unknowns at a point: the sums over earlier points, b, and those over later ones.
        order = len(self.coefficients)
        width = 2 * order + 1
        band = np.zeros((len(x), width, 2 * width + 1))
        band[:, :, width] = 1
        for k, transfer in enumerate(self.transfers(x)):
            before, after = -transfer, -np.roll(transfer, -1)
            band[:, order - 1 - k, k + 1] = before
            band[:, order + 1 + k, -k - 2] = after
            band[:, : order - k, k] = before[:, None]
            band[:, order + 1 + k :, -k - 1] = after[:, None]
        own = self.coefficients[0]
        row = np.array([*self.coefficients[::-1], own + noise_var, *self.coefficients]) / own
        band[train, order, width - order : width + order + 1] = row
        known = np.zeros((len(x), width, b.shape[1]))
        known[:, order] = b
        unknowns = _solve_cyclic(
            band.reshape(-1, 2 * width + 1), width, known.reshape(-1, b.shape[1])
        )
        return unknowns[order::width]


def _solve_cyclic(band: Array, lower: int, right: Array) -> Array:
    """Solve A u = right, where A[i, (i + j - lower) mod N] = band[i, j].

    The few entries that wrap round are a correction of low rank, by Woodbury's identity.
    """
    size, count = band.shape
    upper = count - 1 - lower
    packed = np.zeros((size + count, lower + count))  # LAPACK's layout, transposed and padded
    for start in range(0, size, 2048):  # in blocks that fit the cache
        block = band[start : start + 2048]
        for j in range(count):
            packed[start + j : start + j + len(block), -1 - j] = block[:, j]
    edge = np.r_[:lower, size - upper : size]
    columns = edge[:, None] + np.arange(count) - lower
    wrapped = np.where((columns < 0) | (columns >= size), band[edge], 0)
    used = wrapped.any(axis=1)
    sources = np.zeros((size, right.shape[1] + used.sum()), order="F")
    sources[:, : right.shape[1]] = right
    sources[edge[used], right.shape[1] :] = np.eye(used.sum())
    # A faint background keeps the solutions, which decay, out of the slow subnormal range.
    sources += 1e-200
    *_, solved, singular = lapack.dgbsv(
        lower, upper, packed[lower : lower + size].T, sources, overwrite_ab=True, overwrite_b=True
    )
    if singular:
        raise ValueError("the kernel matrix is singular to rounding; raise noise_var")
    coupled = np.einsum("ij,ijk->ik", wrapped[used], solved[columns[used] % size])
    plain, responses = np.hsplit(solved, [right.shape[1]])
    reach, feedback = np.hsplit(coupled, [right.shape[1]])
    solution: Array = plain - responses @ np.linalg.solve(np.eye(len(feedback)) + feedback, reach)
    return solution


def circle_kernel(kernel: Kernel) -> Waves | Markov | None:
    """A fast form of the kernel, if it has one."""
    if not isinstance(kernel, StationaryKernel):
        return None
    if isinstance(kernel, OU | MB2):
        return _markov(kernel, int(isinstance(kernel, MB2)), 1.0)
    if isinstance(kernel, Matern) and kernel.nu in (0.5, 1.5, 2.5, 3.5):
        return _markov(kernel, int(kernel.nu), math.sqrt(2 * kernel.nu))
    eigenvalues = kernel.at_frequency(np.arange(MOST_WAVES + 1.0), 1)
    last = np.flatnonzero(eigenvalues > 1e-22 * eigenvalues.max())[-1]
    return Waves(eigenvalues[: last + 1]) if last < MOST_WAVES else None


def _markov(kernel: StationaryKernel, p: int, rate: float) -> Markov:
    ratios = [2**k * math.perm(p, k) / math.perm(2 * p, k) for k in range(p + 1)]
    return Markov(rate / kernel.lengthscale, tuple(kernel.variance * ratio for ratio in ratios))
