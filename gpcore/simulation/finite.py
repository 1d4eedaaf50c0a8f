"""Simulation with the full kernel matrices, on spaces that can be listed."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpcore._arguments import Array, Indices, require_memory
from gpcore._linalg import column_dots, diagonal, inverse_factor
from gpcore.counts import Solver, mean_errors, small_components, with_own_labels
from gpcore.problem import Problem
from gpcore.sampling import Estimator
from gpcore.simulation.merged import Covariances, errors_at_tests
from gpcore.spaces.finite import FiniteSpace
from gpcore.spaces.graph import Graph
from gpcore.spaces.hypercube import Hypercube

MOST_SETS = 16  # in one repeat


def dense_draw(
    problem: Problem, sizes: Indices, space: FiniteSpace, rng: np.random.Generator
) -> dict[str, Array]:
    """One repeat on one space, which may have been drawn from the problem's ensemble."""
    seen, small = space, []
    if isinstance(space, Graph):
        seen = space._thinned(problem.edge_fraction, rng)
        small = small_components(problem, seen, space)
    own = seen._covariance(problem.student.kernel).matrix
    taught = space._second_moment(problem._truth.kernel, problem._offset)
    solve, weights = _solver(problem, own, taught), space.input_weights
    found = mean_errors(problem, weights, sizes, solve, small, rng)
    if isinstance(space, Graph):
        return found
    # A few rows of a table decide its whole fit, so small sizes scatter most. They also cost
    # least, and so take further, ever shorter training sets into a running mean.
    for count in range(2, MOST_SETS + 1):
        short = sizes[sizes <= min(sizes[-1], space.size) / count**0.75]
        if not short.any():
            break
        more = mean_errors(problem, weights, short, solve, small, rng)
        for name in ("error", "believed_error", "input_errors"):
            mean = found[name][: len(short)]
            mean += (more[name] - mean) / count
    return found


def dense_floats(size: int, sizes: int) -> int:
    floats = size * (10 * size + 8 * sizes)
    require_memory(floats, f"simulating on all {size} inputs", "use fewer, or noise_var above 0")
    return floats


def hypercube_estimator(problem: Problem, space: Hypercube, sizes: Indices) -> Estimator:
    """Only the counts are drawn, so the cost stops growing at n ≈ V."""
    floats, corners = dense_floats(space.size, len(sizes)), space.all_inputs()
    own = space.gram(problem.student.kernel, corners, corners)  # type: ignore[arg-type]
    taught = space.gram(problem._truth.kernel, corners, corners) + problem._offset**2  # type: ignore[arg-type]
    solve = _solver(problem, own, taught)

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        found = mean_errors(problem, np.full(space.size, 1 / space.size), sizes, solve, [], rng)
        return {name: found[name] for name in ("error", "believed_error")}

    return Estimator(draw, floats)


def _solver(problem: Problem, own: Array, taught: Array) -> Solver:
    each = partial(errors_for_counts, problem, own, taught)

    def at_inputs(growing: list[Indices]) -> Iterator[Array]:
        # The early sizes share one factorisation, as far as that is cheaper than one for each.
        totals = np.array([counts.sum() for counts in growing], float)
        apart = np.cumsum([np.count_nonzero(counts) ** 2.0 + 1000 for counts in growing])
        saved = apart - totals**2 * (1 + 2 * totals / len(own))
        shared = int(saved.argmax()) + 1 if saved.max() > 0 and totals[saved.argmax()] else 0
        early = _nested_errors(problem, own, taught, growing[:shared]) if shared > 1 else []
        yield from early
        yield from (each(counts, None) for counts in growing[len(early) :])

    return Solver(at_inputs, each)


def _nested_errors(
    problem: Problem, own: Array, taught: Array, growing: list[Indices]
) -> list[Array]:
    """As in the nested simulator, but input by input. Empty if there is no Cholesky factor."""
    steps = np.diff(growing, axis=0, prepend=0)
    picks = np.concatenate([np.repeat(np.arange(len(own)), step) for step in steps])
    identity, ends = np.eye(len(picks)), steps.sum(axis=1).cumsum()
    whitener = inverse_factor(own[np.ix_(picks, picks)] + problem.student.noise_var * identity)
    if whitener is None:
        return []

    def summed(prior: Array, terms: Array) -> Array:
        errors: Array = np.maximum(np.vstack([diagonal(prior), terms]).cumsum(axis=0)[ends], 0)
        return errors

    z = whitener @ own[picks]
    error = believed = summed(own, -(z**2))
    if not problem.matched:
        labels = taught[np.ix_(picks, picks)] + problem._truth.noise_var * identity
        q = np.tril(whitener @ labels @ whitener.T) * (2 - identity)
        error = summed(taught, z * (q @ z - 2 * whitener @ taught[picks]))
    return list(np.stack([error, believed], axis=1))


def errors_for_counts(
    problem: Problem, own: Array, taught: Array, counts: Indices, left_out: Indices | None
) -> Array:
    """The true and believed error at each input, or at those ``left_out`` without their labels.

    Leaving out the mean label ȳᵢ misses it by (K⁻¹ȳ)ᵢ / (K⁻¹)ᵢᵢ, so one inverse serves all i.
    """
    seen, unseen = np.flatnonzero(counts), np.flatnonzero(counts == 0)

    def split(matrix: Array, noise_var: float) -> tuple[Array, Array, Array]:
        rows, noise = matrix[seen], noise_var / counts[seen]
        labels = rows.take(seen, axis=1)
        diagonal(labels)[:] += noise
        return labels, rows.take(unseen, axis=1), noise

    labels, cross, noise = split(own, problem.student.noise_var)
    whitener = inverse_factor(labels)
    if whitener is None:
        return _singular_errors(problem, own, taught, counts, left_out)
    precision, z = column_dots(whitener, whitener), whitener @ cross
    cavity = np.empty((2, len(counts)))
    cavity[:, seen] = 1 / precision - noise
    cavity[:, unseen] = diagonal(own)[unseen] - column_dots(z, z)
    if not problem.matched:
        labels, cross, noise = split(taught, problem._truth.noise_var)
        inverse, weights = whitener.T @ whitener, whitener.T @ z
        cavity[0, seen] = np.vecdot(inverse @ labels, inverse) / precision**2 - noise
        change = column_dots(weights, labels @ weights - 2 * cross)
        cavity[0, unseen] = diagonal(taught)[unseen] + change
    np.maximum(cavity, 0, out=cavity)
    return with_own_labels(problem, cavity, counts) if left_out is None else cavity[:, left_out]


def _singular_errors(
    problem: Problem, own: Array, taught: Array, counts: Indices, left_out: Indices | None
) -> Array:
    """Without an inverse there is no short cut, so each input is left out in turn."""
    moments = [Covariances(matrix, matrix, diagonal(matrix)) for matrix in (own, taught)]

    def without(i: int) -> Array:
        others = counts * (np.arange(len(counts)) != i)
        return errors_at_tests(problem, moments[0], moments[1], others)

    return without(-1) if left_out is None else np.array([without(i)[:, i] for i in left_out]).T
