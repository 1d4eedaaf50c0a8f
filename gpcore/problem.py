"""Models, and the experiment that sets a student to learn from a teacher."""

from dataclasses import KW_ONLY, dataclass

from gpcore._arguments import instance, real, settle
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


@dataclass(frozen=True, init=False)
class Problem:
    """A student that learns from a teacher's noisy labels, at inputs drawn from a space.

    Without a ``teacher`` the problem is matched: the teacher is the student's own model.
    """

    space: Space
    student: GP
    _: KW_ONLY
    teacher: GP

    def __init__(self, space: Space, student: GP, *, teacher: GP | None = None) -> None:
        teacher = student if teacher is None else teacher
        check_model(space, student, "student")
        check_model(space, teacher, "teacher")
        settle(self, space=space, student=student, teacher=teacher)

    @property
    def matched(self) -> bool:
        """Whether the student's model is the teacher's."""
        return self.student == self.teacher

    @property
    def _offset(self) -> float:
        """The teacher's mean less the student's; the error depends on no other use of them."""
        return self.teacher.mean - self.student.mean


def check_model(space: Space, model: GP, name: str = "model") -> None:
    instance("space", space, Space, "Hypercube(10)")
    instance(name, model, GP, "GP(RBF(1.0), noise_var=0.1)")
    space._check_kernel(model.kernel)
