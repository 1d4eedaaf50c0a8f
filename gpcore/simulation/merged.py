"""S(5) for one size at a time, with the examples at each input merged into one."""

from typing import NamedTuple

import numpy as np

from gpcore._arguments import Array, Indices
from gpcore._linalg import diagonal, whitening
from gpcore.kernels.base import Kernel
from gpcore.problem import Problem
from gpcore.spaces.base import Inputs


class Covariances(NamedTuple):
    """A kernel among the training inputs, from them to the test inputs, and at those."""

    train: Array
    cross: Array
    test: Array


def covariances(problem: Problem, x: Inputs, test: Inputs) -> tuple[Covariances, Covariances]:
    """The student's, and the teacher's second moments about the student's mean."""

    def of(kernel: Kernel, shift: float) -> Covariances:
        gram, variance = problem.space.gram, problem.space._prior_variance(kernel, test)
        return Covariances(
            gram(kernel, x, x) + shift, gram(kernel, x, test) + shift, variance + shift
        )

    own = of(problem.student.kernel, 0.0)
    if problem._truth.kernel == problem.student.kernel and problem._offset == 0:
        return own, own
    return own, of(problem._truth.kernel, problem._offset**2)


def errors_at_tests(
    problem: Problem, own: Covariances, taught: Covariances, counts: Indices
) -> Array:
    """The true and believed error at each test input, given the count at each training input.

    γ examples act as one with noise σ²/γ. Scaling by √γ keeps that right as σ² → 0.
    """
    seen = np.flatnonzero(counts)
    roots = np.sqrt(counts[seen])

    def labels(kernel: Covariances, noise_var: float) -> Array:
        covariance: Array = kernel.train[np.ix_(seen, seen)] * np.outer(roots, roots)
        diagonal(covariance)[:] += noise_var
        return covariance

    singular = problem.space._may_be_singular(problem.student.kernel)
    whitener = whitening(labels(own, problem.student.noise_var), singular)
    z = (whitener * roots) @ own.cross[seen]
    error = believed = _drop_rounding(own.test - (z**2).sum(axis=0), own.test)
    if not problem.matched:
        weights = whitener.T @ z
        spread = labels(taught, problem._truth.noise_var) @ weights
        change = (weights * (spread - 2 * roots[:, None] * taught.cross[seen])).sum(axis=0)
        error = _drop_rounding(taught.test + change, taught.test)
    return np.array([error, believed])


def _drop_rounding(errors: Array, prior: Array) -> Array:
    return np.where(errors > 1e-13 * prior, errors, 0.0)


def merged_errors(problem: Problem, x: Inputs, test: Inputs, sizes: Indices) -> Array:
    """The true and believed error of the first n inputs, for each size n."""
    distinct, which = np.unique(x, axis=0, return_inverse=True)
    own, taught = covariances(problem, distinct, test)
    counts = (np.bincount(which.ravel()[:n], minlength=len(distinct)) for n in sizes)
    return np.array([errors_at_tests(problem, own, taught, c).mean(axis=1) for c in counts]).T
