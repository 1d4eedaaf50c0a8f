"""A kernel given by its spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpcore._arguments import non_negative_vector, settle
from gpcore.kernels.base import Kernel


@dataclass(frozen=True)
class Eigenvalues(Kernel):
    """A kernel on ``Modes``. Each mode of level s has the eigenvalue ``values[s]``::

    C(x, x') = variance · Σᵢ Λᵢ φᵢ(x) φᵢ(x')
    """

    values: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, values=tuple(non_negative_vector("values", self.values).tolist()))
