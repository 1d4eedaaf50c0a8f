"""How many examples bring the error below a target for good."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from gpcore._arguments import Array, Seed, generator, instance, integer, positive
from gpcore.planning.curves import Source, chosen_method
from gpcore.problem import Problem
from gpcore.spaces.finite import FiniteSpace


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Budget:
    """The answer of ``examples_needed``.

    Attributes:
        n: the fewest examples from which on the error stays at or below the target, or None if
            the target is unreachable.
        low: the lower end of a 95% interval for n, or None if that too is out of reach.
        high: its upper end, or None if the target may be unreachable. The interval covers
            sampling error only, not a wrong teacher or the approximations of a theory.
        floor: for an unreachable target, the error at ``searched_to``, to 5% or better;
            otherwise None.
        levelled_off: whether the curve had stopped falling there, or the inputs had run out.
            If not, a larger ``max_n`` may reach the target.
        searched_to: the largest number of examples that was tried.
        target_error: the target.
        method: how the curve was found.
    """

    n: int | None
    low: int | None
    high: int | None
    floor: float | None
    levelled_off: bool
    searched_to: int
    target_error: float
    method: str

    @property
    def reachable(self) -> bool:
        """Whether some number of examples is enough."""
        return self.n is not None

    def __repr__(self) -> str:
        target = f"an error of {self.target_error:.4g}"
        if self.n is None and not self.levelled_off:
            return (
                f"not reached: {target} needs more than {self.searched_to:,} examples, at which "
                f"it is {self.floor:.4g} ({self.method}); max_n sets how far to look"
            )
        if self.n is None:
            return (
                f"unreachable: {target} is below the floor of {self.floor:.4g}, "
                f"found at n = {self.searched_to:,} ({self.method})"
            )
        upper = "unreachable" if self.high is None else f"{self.high:,}"
        interval = "" if self.low == self.high else f"95% interval {self.low:,} to {upper}; "
        return f"{self.n:,} examples for {target} ({interval}{self.method})"


class Point(NamedTuple):
    error: float
    margin: float  # half of a 95% interval
    precise: bool


class Search:
    """A curve that is known at some n, and is measured again wherever the answer depends on it."""

    def __init__(self, source: Source, target: float, rng: np.random.Generator) -> None:
        self.source, self.target, self.rng = source, target, rng
        self.points: dict[int, Point] = {}
        self.spacing = 1.0 if source.is_cheap else 1.25

    def measure(self, sizes: list[int], rough: bool) -> None:
        source = self.source
        if (
            sizes == [max(self.points, default=-1)]
            and self.points[sizes[0]].error > 1.3 * self.target
        ):
            # A floor well above the target needs few digits, and the last n can be very noisy.
            source = replace(source, rel_stderr=max(source.rel_stderr, 0.05))
        curve = source.curve(sizes, int(self.rng.integers(2**62)), rough)
        margins = curve.stderr * special.stdtrit(max(len(curve.samples) - 1, 1), 0.975)
        for n, error, margin in zip(sizes, curve.error, margins, strict=True):
            self.points[n] = Point(error, margin, precise=not rough or len(curve.samples) == 1)

    def scan(self, rises_until: int, limit: int) -> None:
        """Go up in n until the error is below the target and can no longer rise."""
        problem = self.source.problem
        grid, size = [0], problem.space.size or limit
        # The eigenvalue theory takes all sizes at once, unless a plain scan is as quick.
        at_once = self.source.is_cheap and (
            not problem.matched or isinstance(problem.space, FiniteSpace)
        )

        def step(n: int) -> float:
            if at_once:
                return 1.05
            if n < size and not problem.matched:
                return 2**0.5  # fine enough to notice a peak
            return 2 if n < rises_until else 5

        while grid[-1] < limit:
            grid.append(min(limit, max(grid[-1] + 1, round(grid[-1] * step(grid[-1])))))
        first = min(64, size) if problem.matched and not at_once else rises_until
        self.measure([n for n in grid if n <= first], rough=True)
        for n in (n for n in grid if n > first):
            last = self.points[max(self.points)]
            if last.error + 2 * last.margin <= self.target:
                break
            self.measure([n], rough=True)

    def band(self, side: int) -> tuple[list[int], Array]:
        sizes = sorted(self.points)
        return sizes, np.array([self.points[n].error + side * self.points[n].margin for n in sizes])

    def bracket(self, side: int) -> list[int]:
        """The sizes either side of the last crossing; just one if that is at an end."""
        sizes, errors = self.band(side)
        above = np.flatnonzero(errors > self.target)
        return sizes[above[-1] : above[-1] + 2] if above.size else sizes[:1]

    def between(self, low: int, high: int) -> set[int]:
        if high <= max(low + 1, self.spacing * low):
            return set()
        count = 15 if self.source.is_cheap else 2
        inner = low + np.arange(1, count + 1) * (high - low) // (count + 1)
        return set(inner.tolist()) - set(self.points)

    def refine(self) -> bool:
        """Look closer at each crossing, and at any later peak that might reach the target."""
        brackets = [self.bracket(side) for side in (-1, 0, 1)]
        spans = [pair for pair in brackets if len(pair) == 2]
        sizes, errors = self.band(0)
        for i in range(1, len(sizes) - 1):
            peak = errors[i - 1] < errors[i] > errors[i + 1] and errors[i] > self.target / 10
            if peak and sizes[i] >= brackets[1][-1] and not self.source.problem.matched:
                spans += [sizes[i - 1 : i + 1], sizes[i : i + 2]]
        if new := set().union(*(self.between(*span) for span in spans)):
            self.measure(sorted(new), rough=True)
        elif doubtful := {n for pair in brackets for n in pair if not self.points[n].precise}:
            self.measure(sorted(doubtful), rough=False)
        return bool(new or doubtful)

    def crossing(self, side: int) -> int | None:
        pair = self.bracket(side)
        errors = [self.points[n].error + side * self.points[n].margin for n in pair]
        if len(pair) == 1:
            return pair[0] if errors[0] <= self.target else None
        if pair[1] == pair[0] + 1 or errors[1] <= 0:
            return pair[1]
        share = np.log(errors[0] / self.target) / np.log(errors[0] / errors[1])
        return int(min(np.ceil(pair[0] * (pair[1] / pair[0]) ** share), pair[1]))


def examples_needed(
    problem: Problem,
    target_error: float,
    *,
    method: str = "auto",
    max_n: int | None = None,
    rel_stderr: float = 0.01,
    seed: Seed = None,
    n_jobs: int = -1,
) -> Budget:
    """The number of examples from which on the error stays at or below ``target_error``.

    A mismatched curve can rise again, so this is its last crossing of the target, not its first.
    The interval is where the curve's 95% band crosses it.

    ``method`` is ``"simulation"`` or a method of ``predict_curve``. ``"auto"`` simulates on a
    ``Graph``, on ``Points`` and where no theory applies, and otherwise uses the theory.

    The search ends at ``max_n``. By default that is 10¹² for the eigenvalue theory; otherwise,
    on a space of V inputs, 10,000 V (100 V above 2,000 inputs), and elsewhere 2,048. It stops
    sooner once the error is below the target for a matched student, or beyond 4V for another.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    target = positive("target_error", target_error)
    source = Source(problem, chosen_method(problem, method), rel_stderr, n_jobs)
    positive("rel_stderr", rel_stderr)
    rises_until, limit = source.reach()
    limit = limit if max_n is None else integer("max_n", max_n, at_least=1)
    search = Search(source, target, generator(seed))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search.scan(rises_until, int(min(limit, problem._most_examples)))
        while search.refine():
            pass
    low, n, high = (search.crossing(side) for side in (-1, 0, 1))
    last = max(search.points)
    if source.is_cheap:
        source.curve([last if n is None else n], seed=0)  # warns if the theory misleads just there
    else:
        # Every step of the search would repeat a warning, with other numbers in it.
        for warning in {str(w.message)[:30]: w for w in reversed(caught)}.values():
            warnings.warn(warning.message, stacklevel=2)
    end, earlier = (
        search.points[last],
        search.points[max(k for k in search.points if 4 * k <= last)],
    )
    flat = last >= rises_until and earlier.error - end.error <= 0.02 * end.error + earlier.margin
    floor = float(end.error) if n is None else None
    return Budget(
        n=n,
        low=low,
        high=high,
        floor=floor,
        levelled_off=bool(flat or last >= problem._most_examples),
        searched_to=last,
        target_error=target,
        method=source.method,
    )
