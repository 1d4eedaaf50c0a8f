"""Spaces whose inputs can be listed, so that a kernel is a matrix."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpcore._arguments import Array, non_negative_vector, require_memory
from gpcore._linalg import ROUNDING, column_dots
from gpcore.kernels.base import Kernel
from gpcore.spaces.base import Space, Spectrum


class FiniteSpace(Space):
    """V inputs, drawn with the probabilities ``input_weights``."""

    input_weights: Array

    @property
    def size(self) -> int:
        """V, the number of inputs."""
        return len(self.input_weights)

    @abstractmethod
    def _matrix(self, kernel: Any) -> Array:
        """The kernel among all the inputs. Callers must not change it."""

    def spectrum(self, kernel: Kernel) -> Spectrum:
        return _one_mode_levels(np.linalg.eigvalsh(self._weighted(kernel, 0.0)).astype(float))

    def _weighted(self, kernel: Kernel, offset: float) -> Array:
        require_memory(6 * self.size**2, f"a spectrum of {self.size} modes", "use simulate_curve")
        roots = np.sqrt(self.input_weights)
        weighted: Array = (self._matrix(kernel) + offset**2) * np.outer(roots, roots)
        return weighted

    def _joint_spectrum(self, student: Any, teacher: Any, offset: float) -> tuple[Spectrum, Array]:
        return self._spectrum_against(student, self, teacher, offset)

    def _spectrum_against(
        self, student: Kernel, source: "FiniteSpace", teacher: Kernel, offset: float
    ) -> tuple[Spectrum, Array]:
        """With no shared eigenfunctions, Λ* is the teacher's variance along the student's."""
        if source is self and student == teacher and offset == 0:
            own = self.spectrum(student)
            return own, own.variances
        values, vectors = np.linalg.eigh(self._weighted(student, 0.0))
        taught = column_dots(vectors, source._weighted(teacher, offset) @ vectors)
        return _one_mode_levels(values), np.maximum(taught[::-1], 0)

    def _may_be_singular(self, kernel: Kernel) -> bool:
        return True


def _one_mode_levels(increasing: Array) -> Spectrum:
    floor = ROUNDING * len(increasing) ** 0.5 * 4 * increasing[-1]
    values = np.where(increasing > floor, increasing, 0.0)[::-1]
    return Spectrum(np.arange(len(values), dtype=float), values, np.ones(len(values)), values)


def probabilities(weights: ArrayLike | None, size: int) -> Array:
    """Users' ``input_weights``, scaled to sum to one."""
    vector = np.ones(size) if weights is None else non_negative_vector("input_weights", weights)
    if len(vector) != size:
        raise ValueError(f"input_weights must have {size} entries, not {len(vector)}")
    if not vector.any():
        raise ValueError("input_weights must not all be zero")
    vector /= vector.sum()
    vector.flags.writeable = False
    return vector
