"""Gaussian features, for kernels given by their eigenvalues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpcore._arguments import (
    Array,
    Seed,
    generator,
    integer,
    require_memory,
    settle,
    whole_numbers,
)
from gpcore.kernels.base import Kernel
from gpcore.kernels.eigenvalues import Eigenvalues
from gpcore.spaces.base import Inputs, Space, Spectrum, coordinates


@dataclass(frozen=True)
class Modes(Space):
    """Inputs that are their own eigenfunctions: φᵢ(x) = xᵢ, independent standard Gaussians.

    The modes come in levels, with ``multiplicities[s]`` modes in level s.
    """

    multiplicities: Sequence[int]
    kernel_types = (Eigenvalues,)

    def __post_init__(self) -> None:
        counts = whole_numbers("multiplicities", self.multiplicities)
        if counts.min() < 1:
            raise ValueError("multiplicities must be at least 1; leave empty levels out")
        settle(self, multiplicities=tuple(counts.tolist()))

    def sample_inputs(self, n: int, seed: Seed = None) -> Inputs:
        """Draw n inputs, as an array with one column for each mode."""
        shape = (integer("n", n, at_least=0), sum(self.multiplicities))
        require_memory(3 * shape[0] * shape[1], f"a draw of {n} inputs", "use fewer modes")
        return generator(seed).standard_normal(shape)

    def gram(self, kernel: Eigenvalues, x: Inputs, x2: Inputs) -> Array:
        return (x * self._per_mode(kernel)) @ x2.mT

    def spectrum(self, kernel: Eigenvalues) -> Spectrum:
        eigenvalues = kernel.variance * np.array(kernel.values)
        counts = np.array(self.multiplicities, float)
        return Spectrum(
            np.arange(counts.size, dtype=float), eigenvalues, counts, counts * eigenvalues
        )

    def _per_mode(self, kernel: Eigenvalues) -> Array:
        return np.repeat(self.spectrum(kernel).eigenvalues, self.multiplicities)

    def _check_kernel(self, kernel: Kernel) -> None:
        super()._check_kernel(kernel)
        if isinstance(kernel, Eigenvalues) and len(kernel.values) != len(self.multiplicities):
            raise ValueError(
                f"the kernel has {len(kernel.values)} values, but the space has "
                f"{len(self.multiplicities)} levels; give one value for each level"
            )

    def _inputs(self, x: Any) -> Inputs:
        return coordinates(x, sum(self.multiplicities))

    def _mean_product(self, first: Eigenvalues, second: Eigenvalues, x: Inputs) -> Array:
        return self.gram(first, x * self._per_mode(second), x)

    def _joint_spectrum(
        self, student: Eigenvalues, teacher: Eigenvalues, offset: float
    ) -> tuple[Spectrum, Array]:
        variances = self.spectrum(teacher).variances
        if offset == 0:
            return self.spectrum(student), variances
        # A constant is orthogonal to every feature: one more mode, which the student cannot learn.
        widened = Modes((*self.multiplicities, 1))
        padded = Eigenvalues((*student.values, 0.0), variance=student.variance)
        return widened.spectrum(padded), np.append(variances, offset**2)
