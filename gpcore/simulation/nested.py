"""S(5) for all the nested sizes of a training set, from one factorisation.

With K = L Lᵀ, W = L⁻¹, z = W k(x), z* = W k*(x), Q = W K* Wᵀ and ⟨·⟩ the test average::

    ε̂(n) = ⟨C⟩ - Σₖ ⟨zₖ²⟩,    ε(n) = ⟨C*⟩ - 2 Σₖ ⟨zₖ z*ₖ⟩ + Σₖₗ Qₖₗ ⟨zₖ zₗ⟩,    k, l ≤ n
"""

from collections.abc import Iterator

import numpy as np

from gpcore._arguments import Array, Indices, require_memory
from gpcore._linalg import PANEL, ROUNDING, diagonal, inverse_factor
from gpcore.models import GP
from gpcore.problem import Problem
from gpcore.sampling import Estimator
from gpcore.simulation.merged import merged_errors
from gpcore.spaces.base import Inputs


def nested_estimator(problem: Problem, sizes: Indices) -> Estimator:
    """Small training sets scatter most and cost least, so each repeat averages many of them."""
    largest = max(int(sizes[-1]), 1)
    floats = 12 * largest**2
    require_memory(floats, f"simulating n={largest}", "lower n, or use predict_curve")
    space = problem.space
    priors = np.array([space.spectrum(m.kernel).trace for m in (problem._truth, problem.student)])
    priors[0] += problem._offset**2
    width = space._draw(1, 1, np.random.default_rng(0)).size

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        errors = np.repeat(priors[:, None], len(sizes), axis=1)
        for tier in _tiers(sizes):
            top = int(sizes[tier][-1])
            sets = int(np.clip((max(largest, 100) / top) ** 1.75, 1, 256))
            sets = max(1, min(sets, 2**22 // (max(top, 128) * width)))
            x = space._draw(sets, top, rng)
            if not (problem.replace or problem._plain_sampling):
                x = _redraw_clashes(problem, x, None, rng)
            errors[:, tier] = nested_errors(problem, x, sizes[tier], priors, rng).mean(axis=1)
        return {"error": errors[0], "believed_error": errors[1]}

    return Estimator(draw, floats + 3 * largest * width)


def _tiers(sizes: Indices) -> Iterator[Indices]:
    """The positive sizes, in groups that span a factor of three."""
    left = np.flatnonzero(sizes)
    while left.size:
        upper = 3 * sizes[left] > sizes[left[-1]]
        yield left[upper]
        left = left[~upper]


def nested_errors(
    problem: Problem, x: Inputs, sizes: Indices, priors: Array, rng: np.random.Generator
) -> Array:
    """The true and believed errors of a stack of training sets: shape (2, sets, sizes)."""
    whitener = inverse_factor(_label_covariance(problem, problem.student, x))
    unseen_only = problem.test_on == "unseen" and not problem._plain_sampling
    if whitener is not None and not unseen_only:
        exact = _with_exact_tests(problem, x, whitener, priors)
        if exact is not None:
            return exact[..., sizes - 1]
    test = problem.space._test_inputs(len(x), x.shape[1], rng)
    if unseen_only:
        test = _redraw_clashes(problem, test, x, rng)
    if whitener is not None:
        return _with_test_inputs(problem, x, whitener, test)[..., sizes - 1]
    # Without noise, a repeated input or a kernel of low rank leaves no Cholesky factor.
    # That route is slow, so it takes only a few of the sets, which is no bias: all are alike.
    each = [merged_errors(problem, x[i], test[i], sizes) for i in range(min(len(x), 8))]
    return np.stack(each, axis=1)


def _redraw_clashes(
    problem: Problem, x: Inputs, taken: Inputs | None, rng: np.random.Generator
) -> Inputs:
    """Replace each input that is among those ``taken``, or else that repeats an earlier one."""
    for index, inputs in enumerate(x):
        used = set() if taken is None else {row.tobytes() for row in taken[index]}
        if len(used) == problem.space.size:
            raise ValueError('every input has a label, so test_on="unseen" has none; lower n')
        for row in inputs:
            while row.tobytes() in used:
                row[:] = problem.space._draw(1, 1, rng)[0, 0]
            if taken is None:
                used.add(row.tobytes())
    return x


def _label_covariance(problem: Problem, model: GP, x: Inputs) -> Array:
    covariance = problem.space.gram(model.kernel, x, x)
    diagonal(covariance)[:] += model.noise_var
    return covariance


def _panels(n: int) -> Iterator[tuple[slice, slice]]:
    """Rows of a lower-triangular matrix, and the columns that they reach."""
    for start in range(0, n, PANEL):
        yield slice(start, start + PANEL), slice(0, start + PANEL)


def _lower_sandwich(whitener: Array, middle: Array) -> Array:
    """W M Wᵀ, correct in its lower triangle only, for a third of the full cost."""
    result = np.zeros_like(middle)
    for rows, head in _panels(middle.shape[-1]):
        left = whitener[..., rows, head] @ middle[..., head, head]
        result[..., rows, head] = left @ whitener[..., head, head].mT
    return result


def _sandwich_diagonal(whitener: Array, middle: Array) -> Array:
    """The diagonal of W M Wᵀ."""
    parts = [
        np.vecdot(whitener[..., rows, head] @ middle[..., head, head], whitener[..., rows, head])
        for rows, head in _panels(middle.shape[-1])
    ]
    return np.concatenate(parts, axis=-1)


def _growth(q: Array, zz: Array) -> Array:
    """What row and column k add to Σ Qₖₗ ⟨zₖ zₗ⟩."""
    growth: Array = 2 * np.vecdot(np.tril(q), zz) - diagonal(q) * diagonal(zz)
    return growth


def _with_exact_tests(problem: Problem, x: Inputs, whitener: Array, priors: Array) -> Array | None:
    """None if the space has no exact test average, or if it would lose too many digits."""
    space, own, taught = problem.space, problem.student.kernel, problem._truth.kernel
    square = None if problem._offset else space._mean_product(own, own, x)
    if square is None:
        return None
    # ⟨k kᵀ⟩ is a square, so W amplifies its rounding twice over.
    rounding = ROUNDING * diagonal(square).max() * np.vecdot(whitener, whitener)
    if problem.matched:
        steps, doubts = [-_sandwich_diagonal(whitener, square)] * 2, [rounding] * 2
    else:
        mixed = square if own == taught else space._mean_product(own, taught, x)
        assert mixed is not None
        q = _lower_sandwich(whitener, _label_covariance(problem, problem._truth, x))
        zz = _lower_sandwich(whitener, square)
        steps = [_growth(q, zz) - 2 * _sandwich_diagonal(whitener, mixed), -diagonal(zz)]
        doubts = [rounding * (2 + diagonal(q)), rounding]
    errors = priors[:, None, None] + np.cumsum(steps, axis=-1)
    return errors if (np.cumsum(doubts, axis=-1) < 1e-4 * errors).all() else None


def _with_test_inputs(problem: Problem, x: Inputs, whitener: Array, test: Inputs) -> Array:
    space, student, teacher = problem.space, problem.student, problem._truth
    count, shift = test.shape[1], problem._offset**2
    z = whitener @ space.gram(student.kernel, x, test)
    prior = space._prior_variance(student.kernel, test).mean(axis=-1, keepdims=True)
    error = believed = prior - np.vecdot(z, z).cumsum(axis=-1) / count
    if not problem.matched:
        q = _lower_sandwich(whitener, _label_covariance(problem, teacher, x) + shift)
        z_star = whitener @ (space.gram(teacher.kernel, x, test) + shift)
        steps = (_growth(q, z @ z.mT) - 2 * np.vecdot(z, z_star)) / count
        prior = space._prior_variance(teacher.kernel, test).mean(axis=-1, keepdims=True)
        error = prior + shift + steps.cumsum(axis=-1)
    errors = np.array([error, believed])
    return np.where(errors > 1e-13 * errors[..., :1].clip(0), errors, 0.0)
