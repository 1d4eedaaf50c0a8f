"""What a student assumes, and what a teacher is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gpcore._arguments import finite_array, instance, real, settle
from gpcore._names import split_names
from gpcore.kernels.base import Kernel
from gpcore.spaces.base import Space


@dataclass(frozen=True)
class GP:
    """A Gaussian-process prior with Gaussian noise, whose variance σ² is ``noise_var``::

    f ~ GP(mean, C),    y = f(x) + noise,    noise ~ N(0, σ²)
    """

    kernel: Kernel
    noise_var: float
    mean: float = 0.0

    def __post_init__(self) -> None:
        instance("kernel", self.kernel, Kernel, "RBF(1.0)")
        noise_var = real("noise_var", self.noise_var, at_least=0)
        settle(self, noise_var=noise_var, mean=real("mean", self.mean))


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """A teacher that is one fixed function, whose labels have noise of variance ``noise_var``.

    ``values`` holds the function at each row of ``Points`` or each vertex of a ``Graph``, or its
    coefficient for each mode of ``Modes``. A mapping or a pandas Series is read by
    vertex name, or by the index of the data frame behind ``Points``.
    """

    values: Any
    noise_var: float
    _given: Any = field(default=None, init=False)  # the values with their names, if any

    def __post_init__(self) -> None:
        names, plain = split_names(self.values)
        if isinstance(self.values, Mapping):
            settle(self, _given=dict(self.values))
        elif names is not None:
            settle(self, _given=self.values.copy())
        numbers = finite_array("values", plain)
        if numbers.ndim != 1:
            raise ValueError(f"values must be a flat list, not of shape {numbers.shape}")
        numbers.flags.writeable = False
        settle(self, values=numbers)
        settle(self, noise_var=real("noise_var", self.noise_var, at_least=0))

    def __repr__(self) -> str:
        return f"Target({len(self.values)} values, noise_var={self.noise_var})"


def check_model(space: Space, model: GP, name: str = "model") -> None:
    instance("space", space, Space, "Hypercube(10)")
    instance(name, model, GP, "GP(RBF(1.0), noise_var=0.1)")
    space._check_kernel(model.kernel)
