"""Spaces whose inputs can be listed, so that a kernel is a matrix."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpcore._arguments import Array, non_negative_vector, require_memory
from gpcore._linalg import ROUNDING, column_dots
from gpcore._names import Names
from gpcore.kernels.base import Kernel, Zero
from gpcore.kernels.custom import Custom
from gpcore.spaces.base import Inputs, Space, Spectrum
from gpcore.spaces.covariances import Covariance, NoCovariance


class FiniteSpace(Space):
    """V inputs, drawn with the probabilities ``input_weights``."""

    input_weights: Array
    _names: Names | None  # of the inputs, for values that come with names
    _covariances: dict[Kernel, Covariance]

    @property
    def size(self) -> int:
        """V, the number of inputs."""
        return len(self.input_weights)

    def gram(self, kernel: Kernel, x: Inputs, x2: Inputs) -> Array:
        return self._covariance(kernel).block(x[:, 0], x2[:, 0])

    def spectrum(self, kernel: Kernel) -> Spectrum:
        return _one_mode_levels(np.linalg.eigvalsh(self._weighted(kernel)).astype(float))

    @abstractmethod
    def _new_covariance(self, kernel: Any) -> Covariance: ...

    def _covariance(self, kernel: Kernel) -> Covariance:
        if isinstance(kernel, Zero):
            return NoCovariance(self.size)
        found = self._covariances.get(kernel) or self._new_covariance(kernel)
        # Replaced whole, so that threads can share it; a few suffice for student and teacher.
        others = [item for item in self._covariances.items() if item[1] is not found]
        self._covariances = dict([*others[-2:], (kernel, found)])
        return found

    def _second_moment(self, kernel: Kernel, mean: float | Array) -> Array:
        matrix = self._covariance(kernel).matrix
        return matrix + np.outer(mean, mean) if np.any(mean) else matrix

    def _check_kernel(self, kernel: Kernel) -> None:
        super()._check_kernel(kernel)
        given = kernel.function_or_matrix if isinstance(kernel, Custom) else None
        if isinstance(given, np.ndarray) and len(given) != self.size:
            raise ValueError(
                f"the kernel's matrix has {len(given)} rows, but the space has {self.size} inputs"
            )

        labels = kernel._labels if isinstance(kernel, Custom) else None
        if labels and self._names and labels not in (tuple(self._names), tuple(range(self.size))):
            raise ValueError("the kernel's rows are not named as the inputs are, in their order")

    def _prior_variance(self, kernel: Kernel, x: Inputs) -> Array:
        return self._covariance(kernel).variances()[x[..., 0]]

    def _weighted(self, kernel: Kernel) -> Array:
        require_memory(6 * self.size**2, f"a spectrum of {self.size} modes", "use simulate_curve")
        roots = np.sqrt(self.input_weights)
        weighted: Array = self._covariance(kernel).matrix * np.outer(roots, roots)
        return weighted

    def _joint_spectrum(self, student: Any, teacher: Any, offset: Any) -> tuple[Spectrum, Array]:
        return self._spectrum_against(student, self, teacher, offset)

    def _spectrum_against(
        self, student: Kernel, source: "FiniteSpace", teacher: Kernel, offset: float | Array
    ) -> tuple[Spectrum, Array]:
        """With no shared eigenfunctions, Λ* is the teacher's mean square along the student's."""
        same = source is self and student == teacher
        if same and not np.any(offset):
            own = self.spectrum(student)
            return own, own.variances
        values, vectors = np.linalg.eigh(self._weighted(student))
        roots = np.sqrt(self.input_weights)
        taught = ((roots * offset) @ vectors) ** 2
        if same:
            taught += values
        elif not isinstance(teacher, Zero):
            vectors *= roots[:, None]
            taught += column_dots(vectors, source._covariance(teacher).times(vectors))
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
