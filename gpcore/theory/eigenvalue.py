"""The eigenvalue approximation, S(11) and S(12)."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import special

from gpcore._arguments import AccuracyWarning, Array, require_memory
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.spaces.base import Space, Spectrum
from gpcore.spaces.finite import FiniteSpace
from gpcore.theory.effective_noise import effective_noise


class Solution(NamedTuple):
    k: Array
    r: Array  # the unlearned fraction, of shape (levels, sizes)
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
    q = spectrum.variances @ (r * (signal / total)) / safe
    gap = (noise_var + spectrum.variances @ r**2) / safe
    if noise_var == 0 and (exhausted := k == 0).any():
        rank = spectrum.rank
        r[:, exhausted] = (spectrum.variances == 0)[:, None]
        q[exhausted] = rank / n[exhausted] if rank else 0
        gap[exhausted] = (n[exhausted] - rank) / n[exhausted] if rank else 1
    return Solution(k, r, q, gap)


def mismatched_error(solution: Solution, teacher_variances: Array, teacher_noise: float) -> Array:
    """ε = (Σ m Λ* r² + σ*² q) / (1 - q)."""
    excess = teacher_variances @ solution.r**2 + teacher_noise * solution.q
    if solution.gap.all():
        return excess / solution.gap
    if excess[solution.gap == 0].any():
        warnings.warn(
            "the error is infinite where a student with noise_var=0 has exactly as many "
            "examples as modes",
            AccuracyWarning,
            stacklevel=5,
        )
    at_peak = np.where(excess > 0, np.inf, 0.0)
    return np.divide(excess, solution.gap, out=at_peak, where=solution.gap > 0)


def eigenvalue_errors(
    problem: Problem, spectrum: Spectrum, taught: Array, n: Array
) -> dict[str, Array]:
    solution = solve(spectrum, problem.student.noise_var, n)
    believed = spectrum.variances @ solution.r
    # Σ m (1 - r), which is the rank once k = 0.
    k = solution.k
    learned = (
        n * believed / k if k.all() else np.divide(n * believed, k, n * solution.q, where=k > 0)
    )
    return {
        "error": mismatched_error(solution, taught, problem.teacher.noise_var),
        "believed_error": believed,
        "effective_noise": solution.k,
        "q": solution.q,
        "modes_learned": learned,
    }


def distinct_inputs(n: Array, space: Space) -> Array | None:
    """The expected number of distinct inputs among n, or None if repeats are rare."""
    if isinstance(space, FiniteSpace):
        distinct: Array = -np.expm1(special.xlog1py(n[:, None], -space.input_weights)).sum(axis=1)
        return distinct
    if space.size is None or not 1 < space.size < 100 * float(n.max()):
        return None
    return -float(space.size) * np.expm1(n * math.log1p(-1 / space.size))


def warn_of_repeats(curve: Curve, space: Space) -> None:
    """No student learns more modes than it has distinct inputs, but these theories can."""
    n, learned, size = curve.n, curve.details["modes_learned"], space.size
    if size is None or (distinct := distinct_inputs(n, space)) is None:
        return
    if not np.count_nonzero(learned > distinct):
        return
    slack = 0.1 * np.minimum(distinct, size - learned) + 1e-9 * size
    if (misled := n[learned > distinct + slack]).size:
        warnings.warn(
            f"the {curve.method} theory ignores repeated inputs, which matter here from "
            f"n={misled.min():g} to n={misled.max():g}: it can be far too optimistic, or invent a "
            f"peak near n={size}; confirm with simulate_curve",
            AccuracyWarning,
            stacklevel=3,
        )
