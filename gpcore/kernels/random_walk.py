"""The kernel of a lazy random walk on a graph."""

from dataclasses import dataclass

from gpcore._arguments import integer, one_of, real, settle
from gpcore.kernels.base import Kernel


@dataclass(frozen=True)
class RandomWalk(Kernel):
    """A walk that tries ``p`` times to step, each with probability 1/``a``; U(4)::

        B = (1 - 1/a) I + (1/a) D^(-1/2) A D^(-1/2)
        Cᵢⱼ = variance · (Bᵖ)ᵢⱼ / √(κᵢ κⱼ)

    ``normalize="local"`` takes κᵢ = (Bᵖ)ᵢᵢ, and ``"global"`` takes the mean of that over all
    vertices. An isolated vertex has Bᵢᵢ = 1 - 1/a. With a ≥ 2, B is positive semi-definite.
    """

    a: float
    p: int
    normalize: str = "local"

    def __post_init__(self) -> None:
        super().__post_init__()
        settle(self, a=real("a", self.a, at_least=2), p=integer("p", self.p, at_least=0))
        one_of("normalize", self.normalize, "local", "global")
