"""What every kernel has in common."""

from dataclasses import dataclass, field

from gpcore._arguments import positive, settle


@dataclass(frozen=True)
class Kernel:
    """A covariance function C(x, x'), multiplied by ``variance``. Kernels are immutable."""

    variance: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        settle(self, variance=positive("variance", self.variance))


@dataclass(frozen=True)
class Zero(Kernel):
    """C = 0: the kernel of a teacher that is one fixed function."""
