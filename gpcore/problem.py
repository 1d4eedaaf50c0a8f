"""The experiment that sets a student to learn from a teacher."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpcore._arguments import Array, instance, one_of, real, settle
from gpcore._names import in_order
from gpcore.kernels.base import Zero
from gpcore.kernels.eigenvalues import Eigenvalues
from gpcore.kernels.random_walk import RandomWalk
from gpcore.models import GP, Target, check_model
from gpcore.spaces.base import Space
from gpcore.spaces.finite import FiniteSpace
from gpcore.spaces.modes import Modes


@dataclass(frozen=True, init=False)
class Problem:
    """A student that learns from a teacher's noisy labels, at inputs drawn from a space.

    Args:
        space: the inputs, or an ensemble of graphs.
        student: the model that is used to predict.
        teacher: what makes the labels. By default it is the student's own model.
        replace: False draws each input at most once.
        test_on: ``"all"``, or ``"unseen"`` for the error at a test input given that it has no
            label. On a continuous space no input recurs, so these two options change nothing.
        edge_fraction: the chance that the student sees each edge of the teacher's graph.
    """

    space: Space
    student: GP
    _: KW_ONLY
    teacher: GP | Target
    replace: bool
    test_on: str
    edge_fraction: float
    # The teacher as a process, and its mean less the student's: on a finite space, at each input.
    _truth: GP = field(repr=False, compare=False)
    _offset: Any = field(repr=False, compare=False)

    def __init__(
        self,
        space: Space,
        student: GP,
        *,
        teacher: GP | Target | None = None,
        replace: bool = True,
        test_on: str = "all",
        edge_fraction: float = 1.0,
    ) -> None:
        teacher = student if teacher is None else teacher
        check_model(space, student, "student")
        if isinstance(teacher, Target):
            truth, mean = _as_process(space, teacher)
        else:
            check_model(space, teacher, "teacher")
            truth, mean = teacher, teacher.mean
        settle(self, _truth=truth, _offset=mean - student.mean)
        instance("replace", replace, (bool, np.bool_), "True or False")
        one_of("test_on", test_on, "all", "unseen")
        edge_fraction = real("edge_fraction", edge_fraction, at_least=0)
        if edge_fraction > 1:
            raise ValueError(f"edge_fraction must be at most 1, not {edge_fraction:g}")
        if edge_fraction < 1 and not isinstance(student.kernel, RandomWalk):
            raise ValueError("edge_fraction needs a graph, and a student with a RandomWalk kernel")
        settle(self, space=space, student=student, teacher=teacher, replace=bool(replace))
        settle(self, test_on=test_on, edge_fraction=edge_fraction)

    @property
    def matched(self) -> bool:
        """Whether the student's model, and the graph that it sees, are the teacher's."""
        return self.student == self.teacher and self.edge_fraction == 1

    @property
    def _plain_sampling(self) -> bool:
        return self.space.size is None or (self.replace and self.test_on == "all")

    def _require_plain_sampling(self, user: str) -> None:
        if not self._plain_sampling:
            raise ValueError(f'{user} needs replace=True and test_on="all"; use simulate_curve')

    @property
    def _most_examples(self) -> float:
        """The largest n that has a meaning."""
        if (size := self.space.size) is None or self._plain_sampling:
            return math.inf
        if isinstance(self.space, FiniteSpace):
            size = int(np.count_nonzero(self.space.input_weights))
        if self.replace:
            return math.inf if size > 1 else 0
        return size - (self.test_on == "unseen")

    def _check_sizes(self, n: NDArray[Any]) -> None:
        if not self._plain_sampling and float(n.max()) > self._most_examples:
            raise ValueError(
                f"n must be at most {self._most_examples} with replace={self.replace} and "
                f"test_on={self.test_on!r}, not {n.max():g}"
            )


def _as_process(space: Space, target: Target) -> tuple[GP, float | Array]:
    """A GP and a mean that give the same curve as the target."""
    if isinstance(space, FiniteSpace):
        size, values = space.size, target.values
        if target._given is not None:
            values = np.array(in_order("values", target._given, space._names), float)
    elif isinstance(space, Modes):
        size, values = sum(space.multiplicities), target.values
    else:
        raise TypeError(f"a Target needs Points, a Graph or Modes, not {space}")
    if len(values) != size:
        raise ValueError(f"the Target has {len(values)} values, but {space} needs {size}")
    if isinstance(space, FiniteSpace):
        return GP(Zero(), target.noise_var), values
    # Gaussian features look the same after any rotation within a level.
    starts = np.cumsum(space.multiplicities) - space.multiplicities
    powers = np.add.reduceat(values**2, starts) / space.multiplicities
    return GP(Eigenvalues(powers.tolist()), target.noise_var), 0.0
