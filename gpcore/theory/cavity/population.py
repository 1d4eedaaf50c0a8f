"""Population dynamics: the law of the messages on an infinite random graph, as a sample."""

import numpy as np

from gpcore._arguments import Array, Indices
from gpcore.counts import LARGEST_SMALL_COMPONENT
from gpcore.problem import Problem
from gpcore.spaces.ensembles import DegreeEnsemble
from gpcore.theory.cavity.network import (
    MOST_SWEEPS,
    NUDGE,
    Models,
    checked,
    even_draws,
    gaps,
    imprecise,
    inverse_roots,
    walks,
)
from gpcore.theory.cavity.update import reach, run_steps


class Population:
    """A random schedule, which all sizes share: sweeps that settle, then sweeps that measure.

    An update draws d from d p(d) / d̄, and combines d - 1 random members into a new one. A
    measurement draws d from p(d), and combines d of them. Each step is a fresh vertex.
    """

    def __init__(
        self,
        problem: Problem,
        ensemble: DegreeEnsemble,
        members: int,
        sweeps: tuple[int, int],
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.members, (self.settling, measuring) = problem, members, sweeps
        cycle, measurements = np.arange(members), np.full(4 * members, -1)
        slots = np.concatenate([cycle] * self.settling + [measurements, cycle] * measuring)
        slots = slots[: len(slots) - members * bool(measuring)]
        updating = slots >= 0

        def shuffles(count: int) -> Indices:
            """Each member in turn, in random order: less noisy than independent choices."""
            rounds = np.tile(cycle, (-(-count // members), 1))
            return rng.permuted(rounds, axis=1).ravel()[:count]

        u = (shuffles(len(slots)) + rng.random(len(slots))) / members
        degrees = np.where(updating, ensemble._degrees(u, along_edge=True), ensemble._degrees(u))
        self.draws = even_draws(degrees.reshape(-1, members), rng).ravel()
        bounds = np.append(0, np.cumsum(degrees - updating))
        self.size = len(slots)
        self.sources = shuffles(int(bounds[-1]))
        self.steps = np.c_[
            np.arange(self.size), bounds[:-1], bounds[1:], np.full(self.size, -1), slots
        ]
        self.gains = np.repeat(inverse_roots(degrees)[:, None], 2, axis=1)
        self.vertices = np.c_[self.gains, np.ones((self.size, 2)), np.zeros(self.size)]
        large = reach(self.steps, self.sources, members, LARGEST_SMALL_COMPONENT + 1)
        self.measured = np.flatnonzero(~updating & (large > LARGEST_SMALL_COMPONENT))

    def _run(self, counts: Array, models: Models, settling: int) -> Array:
        """Start from empty messages, that many sweeps before the measuring begins."""
        start = max(self.settling - settling, 0) * self.members
        messages, steps, gains = (
            models.empty_messages(self.members),
            self.steps[start:],
            self.gains[start:],
        )
        errors = np.zeros((2, self.size))
        errors[:, start:] = run_steps(
            messages, steps, self.sources, gains, self.vertices, counts, *models
        )
        return errors

    def returns(self) -> Array:
        """diag Bᵖ at the measured vertices, for the student and the teacher."""
        kernels = walks(self.problem)[: 1 if self.problem.matched else 2]
        found = [self._run(np.zeros(self.size), Models.prior(k), k.p // 2) for k in kernels]
        return np.array([found[0][1], found[-1][1]])[:, self.measured]

    def normalise(self, means: Array) -> None:
        self.vertices[:, 2:4] = means / [kernel.variance for kernel in walks(self.problem)]

    def solve(self, counts: Array, settling: int) -> Array:
        errors = self._run(counts, Models.of(self.problem), settling)
        return checked(self.problem, errors[:, self.measured])

    def forgetting(self, counts: Array, tolerance: float) -> Array | None:
        """The gap, sweep by sweep, between a run started midway and one started at the beginning.

        Both take the same steps, so the gap is what they remember of their starts, and their
        rounding. None if it does not close to the tolerance in time.
        """
        models, half = Models.of(self.problem), self.settling // 2
        noise = self.problem.student.noise_var
        early = self._run(
            counts, models._replace(noises=(noise * NUDGE, models.noises[1])), 2 * half
        )
        late = self._run(counts, models, half)
        differences = gaps(early, late, noise / (1 + counts.mean()))
        trace: Array = differences[half * self.members :].reshape(half, -1).mean(axis=1)
        closed: Indices = np.flatnonzero(trace < tolerance)
        if closed.size:
            return trace[: closed[0] + 1]
        if half >= MOST_SWEEPS // 2:
            raise imprecise(self.problem)
        return None
