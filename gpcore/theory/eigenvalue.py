"""The eigenvalue approximation, S(11) and S(12)."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from gpcore._arguments import AccuracyWarning, Array, require_memory
from gpcore.curve import Curve, exact_curve
from gpcore.problem import Problem
from gpcore.spaces.base import Spectrum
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
            stacklevel=4,
        )
    at_peak = np.where(excess > 0, np.inf, 0.0)
    return np.divide(excess, solution.gap, out=at_peak, where=solution.gap > 0)


def eigenvalue_curve(problem: Problem, n: Array) -> Curve:
    space, student, teacher = problem.space, problem.student, problem.teacher
    spectrum, taught = space._joint_spectrum(student.kernel, teacher.kernel, problem._offset)
    solution = solve(spectrum, student.noise_var, n)
    believed = spectrum.variances @ solution.r
    error = mismatched_error(solution, taught, teacher.noise_var)
    if space.size is not None:
        learned = np.divide(n * believed, solution.k, out=n * solution.q, where=solution.k > 0)
        _warn_of_repeats(n, learned, space.size)
    details = {"effective_noise": solution.k, "q": solution.q}
    return exact_curve("eigenvalue", n, space.size, error, believed, **details)


def distinct_inputs(n: Array, size: int | None) -> Array | None:
    """The expected number of distinct inputs among n, or None if repeats are rare."""
    if size is None or not 1 < size < 100 * float(n.max()):
        return None
    return -float(size) * np.expm1(n * math.log1p(-1 / size))


def _warn_of_repeats(n: Array, learned: Array, size: int) -> None:
    """No student learns more modes than it has distinct inputs, but this theory can."""
    if (distinct := distinct_inputs(n, size)) is None:
        return
    slack = 0.1 * np.minimum(distinct, size - learned) + 1e-9 * size
    if (misled := n[learned > distinct + slack]).size:
        warnings.warn(
            f"the eigenvalue theory ignores repeated inputs, which matter here from "
            f"n={misled.min():g} to n={misled.max():g}: it can be far too optimistic, or invent a "
            f"peak near n={size}; confirm with simulate_curve",
            AccuracyWarning,
            stacklevel=4,
        )
