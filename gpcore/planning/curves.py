"""The curve that planning rests on: which method, and how far it can be followed."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpcore._arguments import one_of
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.simulation.simulate import simulate_curve
from gpcore.spaces.ensembles import Ensemble
from gpcore.spaces.finite import FiniteSpace
from gpcore.theory.predict import predict_curve


def chosen_method(problem: Problem, method: str) -> str:
    one_of("method", method, "auto", "simulation", "eigenvalue", "variational", "cavity")
    if method != "auto":
        return method
    if isinstance(problem.space, Ensemble):
        light_tails = getattr(problem.space, "shape", 3) > 2
        applies = light_tails and problem.student.noise_var and not problem._offset
        return "cavity" if applies else "simulation"
    simulated = isinstance(problem.space, FiniteSpace) or not problem._plain_sampling
    return "simulation" if simulated else "eigenvalue"


@dataclass(frozen=True)
class Source:
    """Curves of one problem, by one method."""

    problem: Problem
    method: str
    rel_stderr: float
    n_jobs: int

    def curve(self, n: Sequence[int], seed: int, rough: bool = False) -> Curve:
        """A rough curve is for finding where to look."""
        precision = max(self.rel_stderr, 0.05) if rough else self.rel_stderr
        if self.method == "simulation":
            repeats = 4 if rough else None
            return simulate_curve(
                self.problem,
                n,
                repeats=repeats,
                rel_stderr=precision,
                seed=seed,
                n_jobs=self.n_jobs,
            )
        return predict_curve(
            self.problem, n, method=self.method, rel_stderr=precision, seed=seed, n_jobs=self.n_jobs
        )

    @property
    def is_cheap(self) -> bool:
        """Whether nothing is sampled, and one more n costs next to nothing."""
        sampled = isinstance(self.problem.space, Ensemble) or self.problem.edge_fraction < 1
        return self.method == "eigenvalue" and not sampled

    def reach(self) -> tuple[int, int]:
        """The n up to which a curve may well rise again, and the n at which to give up."""
        space = self.problem.space
        if self.is_cheap:
            return 10**12, 10**12
        size = space.size
        if size is not None and (size <= 1024 or isinstance(space, FiniteSpace | Ensemble)):
            return 4 * size, size * (100 if size > 2000 else 10_000)
        return 1024, 2048
