"""Passing messages along a list of steps, and along the edges of one graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpcore._arguments import Array, Indices, require_memory
from gpcore.kernels.base import Zero
from gpcore.kernels.random_walk import RandomWalk
from gpcore.problem import Problem
from gpcore.theory.cavity.update import run_steps

MOST_SWEEPS = 400
NUDGE = 1 + 2.0**-44  # changes nothing that matters, but makes every rounding error a new one


class Models(NamedTuple):
    """The student and the teacher, as ``run_steps`` takes them."""

    orders: tuple[int, int]
    hops: tuple[float, float]
    noises: tuple[float, float]

    @classmethod
    def prior(cls, kernel: RandomWalk) -> "Models":
        # B⁰ = I is one step of a walk that never moves.
        return cls((max(kernel.p, 1), 0), (1 / kernel.a if kernel.p else 0.0, 0.0), (1.0, 1.0))

    @classmethod
    def of(cls, problem: Problem) -> "Models":
        own, taught = map(cls.prior, walks(problem))
        orders = own.orders[0], 0 if problem.matched else taught.orders[0]
        noises = problem.student.noise_var, problem._truth.noise_var
        return cls(orders, (own.hops[0], taught.hops[0]), noises)

    def floats(self) -> int:
        p, q = self.orders
        return 2 * p * p + p * q + q * q + p if q else p * p

    def empty_messages(self, slots: int) -> Array:
        require_memory(slots * self.floats(), f"storing {slots} messages", "use simulate_curve")
        return np.zeros((slots, self.floats()))


def walks(problem: Problem) -> tuple[RandomWalk, RandomWalk]:
    own, taught = problem.student.kernel, problem._truth.kernel
    if not (isinstance(own, RandomWalk) and isinstance(taught, RandomWalk | Zero)):
        raise ValueError("the cavity method needs RandomWalk kernels; use simulate_curve")
    # A fixed teacher has no walk: its κ is made infinite instead.
    return own, taught if isinstance(taught, RandomWalk) else RandomWalk(2, 0)


def inverse_roots(degrees: Array | Indices) -> Array:
    return np.divide(1, np.sqrt(degrees), out=np.zeros(degrees.shape), where=degrees > 0)


def even_draws(degrees: Indices, rng: np.random.Generator) -> Array:
    """Uniform numbers that cover (0, 1) evenly among the vertices of each degree, row by row.

    They choose the counts. Independent ones would make the total number of labels scatter, which
    is the largest source of noise in a small sample of messages.
    """
    ranks = (degrees + rng.random(degrees.shape)).argsort().argsort()
    draws: Array = (ranks * (5**0.5 - 1) / 2 + rng.random((*degrees.shape[:-1], 1))) % 1
    return draws


def gaps(first: Array, second: Array, floor: float) -> Array:
    """The relative difference of two runs at each step."""
    differences: Array = (np.abs(first - second) / (np.abs(first) + floor)).max(axis=0)
    return differences


def imprecise(problem: Problem) -> ValueError:
    return ValueError(
        f"the messages do not settle for noise_var={problem.student.noise_var:g} and "
        f"p={walks(problem)[0].p}, from rounding or from short loops; raise noise_var, lower p, "
        "or use simulate_curve"
    )


def checked(problem: Problem, cavity: Array) -> Array:
    """Errors are not negative, apart from rounding that is small beside the noise."""
    if not (cavity > -1e-4 * problem.student.noise_var).all():
        raise imprecise(problem)
    return np.maximum(cavity, 0)


@dataclass
class Network:
    """The two messages on each edge of a graph. The student may see only some of the edges."""

    problem: Problem
    updates: Indices
    measures: Indices
    gains: Array
    vertices: Array

    @classmethod
    def build(cls, problem: Problem, size: int, ends: Indices, weights: Array) -> "Network":
        """``weights`` has a row of edge weights for the student, and one for the teacher."""
        owners = ends.ravel()
        order = np.argsort(owners, kind="stable")  # a vertex's slots hold what it receives
        place, owners = np.argsort(order), owners[order]
        across = place[(order + ends.shape[1]) % max(len(order), 1)]
        bounds = np.searchsorted(owners, np.arange(size + 1))
        strengths = np.tile(weights, 2)[:, order]
        scales = inverse_roots(np.array([np.bincount(owners, row, size) for row in strengths]))
        updates = np.c_[owners, bounds[owners], bounds[owners + 1], np.arange(len(order)), across]
        measures = np.c_[np.arange(size), bounds[:-1], bounds[1:], np.full((size, 2), -1)]
        vertices = np.c_[scales.T, np.ones((size, 2)), np.full(size, problem._offset)]
        gains = np.ascontiguousarray((strengths * scales[:, owners]).T)
        # From the leaves first and to the leaves last, which settles a small tree in one sweep.
        leaf = np.diff(bounds)[owners] == 1
        turns = np.argsort(1 * leaf[across] - leaf, kind="stable")
        return cls(problem, updates[turns], measures, gains[turns], np.ascontiguousarray(vertices))

    def _run(self, messages: Array, steps: Indices, counts: Array, models: Models) -> Array:
        gains = self.gains if steps is self.updates else np.zeros((len(steps), 2))
        sources = np.arange(len(messages))
        return run_steps(messages, steps, sources, gains, self.vertices, counts, *models)

    def returns(self) -> Array:
        """diag Bᵖ for the student and the teacher: the variance with no labels and κ = 1."""
        found = []
        for side, kernel in enumerate(walks(self.problem)[: 1 if self.problem.matched else 2]):
            vertices = np.ones_like(self.vertices)
            vertices[:, 0] = self.vertices[:, side]
            gains = np.ascontiguousarray(self.gains[:, [side, side]])
            bare, models = (
                Network(self.problem, self.updates, self.measures, gains, vertices),
                Models.prior(kernel),
            )
            messages, none = models.empty_messages(len(gains)), np.zeros(len(vertices))
            for _ in range(kernel.p // 2):  # as far as a walk can go and still return
                bare._run(messages, bare.updates, none, models)
            found.append(bare._run(messages, bare.measures, none, models)[1])
        return np.array([found[0], found[-1]])

    def normalise(self, returns: Array, means: Array) -> None:
        for side, kernel in enumerate(walks(self.problem)):
            kappa = returns[side] if kernel.normalize == "local" else means[side]
            self.vertices[:, 2 + side] = kappa / kernel.variance
        if isinstance(self.problem._truth.kernel, Zero):
            self.vertices[:, 3] = np.inf

    def solve_small(self, counts: Array) -> Array:
        """The errors without own labels, for trees of up to four vertices."""
        models = Models.of(self.problem)
        messages = models.empty_messages(len(self.gains))
        self._run(messages, self.updates, counts, models)
        return checked(self.problem, self._run(messages, self.measures, counts, models))

    def solve(self, counts: Array, tolerance: float, worst: bool = False) -> tuple[Array, Array]:
        """The errors without own labels, and their mean (or worst) change in each sweep.

        Alternate sweeps nudge the noise, so that a result ruled by rounding never settles.
        """
        models, noise = Models.of(self.problem), self.problem.student.noise_var
        nudged = models._replace(noises=(noise * NUDGE, models.noises[1]))
        messages, floor = models.empty_messages(len(self.gains)), noise / (1 + counts.mean())
        last, trace = self._run(messages, self.updates, counts, models), list[float]()
        while last.size and not (trace and trace[-1] < tolerance):
            if len(trace) == MOST_SWEEPS:
                raise imprecise(self.problem)
            new = self._run(messages, self.updates, counts, models if len(trace) % 2 else nudged)
            change, last = gaps(new, last, floor), new
            trace.append(float(change.max() if worst else change.mean()))
        cavity = self._run(messages, self.measures, counts, models)
        return checked(self.problem, cavity), np.array(trace)
