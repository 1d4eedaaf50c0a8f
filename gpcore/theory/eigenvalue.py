"""The eigenvalue approximation, S(11) and S(12)."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from gpcore._arguments import AccuracyWarning, Array, require_memory
from gpcore.curve import Curve
from gpcore.kernels.random_walk import RandomWalk
from gpcore.problem import Problem
from gpcore.spaces.base import Space, Spectrum
from gpcore.spaces.finite import FiniteSpace
from gpcore.theory.effective_noise import effective_noise


class Solution(NamedTuple):
    k: Array
    r: Array  # the unlearned fraction, of shape (levels, sizes)
    squares: Array  # r²
    q: Array
    gap: Array  # 1 - q


def solve(spectrum: Spectrum, noise_var: float, n: Array) -> Solution:
    """k, r and q, in forms with positive terms only. Where k = 0 they are limits."""
    require_memory(6 * len(n) * len(spectrum.levels), f"{len(n)} sizes", "ask for fewer n")
    k = effective_noise(spectrum, noise_var, n)
    safe = k if noise_var else np.where(k > 0, k, 1.0)
    signal = spectrum.eigenvalues[:, None] * n
    total = safe + signal
    r = safe / total
    q = spectrum.variances.dot(r * (signal / total)) / safe
    squares = r * r
    gap = (noise_var + spectrum.variances.dot(squares)) / safe
    if noise_var == 0 and (exhausted := k == 0).any():
        rank = spectrum.rank
        r[:, exhausted] = squares[:, exhausted] = (spectrum.variances == 0)[:, None]
        q[exhausted] = rank / n[exhausted] if rank else 0
        gap[exhausted] = (n[exhausted] - rank) / n[exhausted] if rank else 1
    return Solution(k, r, squares, q, gap)


def mismatched_error(solution: Solution, teacher_variances: Array, teacher_noise: float) -> Array:
    """ε = (Σ m Λ* r² + σ*² q) / (1 - q)."""
    excess: Array = teacher_variances.dot(solution.squares) + teacher_noise * solution.q
    if np.count_nonzero(solution.gap) == len(excess):
        return excess / solution.gap
    if excess[solution.gap == 0].any():
        warnings.warn(
            "the error is infinite where a student with noise_var=0 has exactly as many "
            "examples as modes",
            AccuracyWarning,
            stacklevel=5,
        )
    return _over_gap(excess, solution.gap)


def _over_gap(excess: Array, gap: Array) -> Array:
    return np.divide(excess, gap, out=np.where(excess > 0, np.inf, 0.0), where=gap > 0)


class Prediction(NamedTuple):
    error: Array
    believed: Array
    learned: Array  # the number of modes, Σ m (1 - r)
    details: Callable[[], dict[str, Array]]


def eigenvalue_prediction(
    problem: Problem, spectrum: Spectrum, taught: Array, n: Array
) -> Prediction:
    solution = solve(spectrum, problem.student.noise_var, n)
    believed, k = spectrum.variances.dot(solution.r), solution.k
    error = mismatched_error(solution, taught, problem._truth.noise_var)
    # Once k = 0, all nq modes are learned.
    learned = (
        n * believed / k
        if problem.student.noise_var
        else np.divide(n * believed, k, n * solution.q, where=k > 0)
    )
    details = partial(_details, problem, spectrum, taught, n, solution, error, learned)
    return Prediction(error, believed, learned, details)


def _details(
    problem: Problem,
    spectrum: Spectrum,
    taught: Array,
    n: Array,
    solution: Solution,
    error: Array,
    learned: Array,
) -> dict[str, Array]:
    k, r, _, q, gap = solution
    noise_var = problem._truth.noise_var
    signal = spectrum.eigenvalues[:, None] * n
    learnability = np.divide(signal, k + signal, out=np.zeros_like(r), where=signal > 0)
    # m L² / n, which sums to q over the levels.
    shares = np.divide(
        spectrum.variances[:, None] * learnability, k + signal, np.zeros_like(r), where=signal > 0
    )
    labels = error + noise_var
    spread = np.multiply(shares, labels, np.zeros_like(r), where=shares > 0)
    unfitted = np.divide(problem.student.noise_var, k, out=gap.copy(), where=k > 0)
    return {
        "effective_noise": k,
        "q": q,
        "modes_learned": learned,
        "learnability": learnability.T,
        "mode_errors": (taught[:, None] * r**2 + spread).T,
        "bias": _over_gap(taught @ r**2, gap),
        "noise": _over_gap(noise_var * q, gap),
        "training_error": np.multiply(unfitted**2, labels, np.zeros(len(n)), where=unfitted > 0),
    }


def distinct_inputs(n: Array, space: Space) -> Array | None:
    """The expected number of distinct inputs among n, or None if repeats are rare."""
    if isinstance(space, FiniteSpace):
        distinct: Array = -np.expm1(special.xlog1py(n[:, None], -space.input_weights)).sum(axis=1)
        return distinct
    if (size := space.size) is None or not 1 < size < 100 * float(n[n.argmax()]):
        return None
    return -float(size) * np.expm1(n * math.log1p(-1 / size))


def warn_of_repeats(problem: Problem, curve: Curve, learned: Array) -> None:
    """No student learns more modes than it has distinct inputs, but these theories can."""
    n, space, size = curve.n, problem.space, problem.space.size
    if size is None or (distinct := distinct_inputs(n, space)) is None:
        return
    walks = isinstance(problem.student.kernel, RandomWalk)
    if not (walks or np.count_nonzero(learned > distinct)):
        return
    wrong = learned - distinct > 0.1 * np.minimum(distinct, size - learned) + 1e-9 * size
    if walks:
        # Vertices have few neighbours, so those that miss out on labels keep much of their prior.
        unlabelled = (1 - distinct / size) * problem.student.kernel.variance
        wrong |= (learned > 0.1 * size) & (unlabelled > 10 * curve.believed_error)
    if (misled := n[wrong]).size:
        warnings.warn(
            f"the {curve.method} theory ignores repeated inputs, which matter here from "
            f"n={misled.min():g} to n={misled.max():g}: it can be far too optimistic, or invent a "
            f"peak near n={size}; confirm with simulate_curve",
            AccuracyWarning,
            stacklevel=4,
        )
