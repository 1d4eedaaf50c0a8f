"""Slow, direct computations that the library is tested against."""

import itertools

import mpmath
import numpy as np
from scipy import stats

import gpcore as gp


def figure_1(noise_var, dim=10):
    teacher = gp.GP(gp.RBF(dim**0.5), noise_var=1.0)
    return gp.Problem(gp.Hypercube(dim), gp.GP(gp.RBF(2 * dim**0.5), noise_var), teacher=teacher)


def figure_2(kernel, noise_var):
    return gp.Problem(gp.Torus(), gp.GP(kernel, noise_var), teacher=gp.GP(gp.MB2(0.1), 0.1))


def assert_within_errors(measured, expected, stderr, repeats=np.inf, atol=1e-12):
    """Each comparison fails by chance once in 200,000, so 2,000 of them pass 99 times in 100."""
    z = stats.t.isf(2.5e-6, min(repeats - 1, 1e9))
    gap = np.abs(np.asarray(measured) - expected)
    assert (gap <= z * np.asarray(stderr) + atol).all(), (measured, expected, stderr)


def assert_curve_matches(curve, error, believed=None, atol=1e-12):
    assert_within_errors(curve.error, error, curve.stderr, len(curve.samples), atol)
    if believed is not None:
        stderr = curve.believed_stderr
        assert_within_errors(curve.believed_error, believed, stderr, len(curve.samples), atol)


def direct_errors(own, taught, noise_var, teacher_noise, picks):
    """S(5) and S(4) at every point of a finite space, for examples at the indices `picks`."""
    picks = list(picks)
    block, eye = np.ix_(picks, picks), np.eye(len(picks))
    weights = np.linalg.pinv(own[block] + noise_var * eye, rtol=1e-13) @ own[picks]
    spread = (taught[block] + teacher_noise * eye) @ weights
    error = np.diag(taught) + (weights * (spread - 2 * taught[picks])).sum(axis=0)
    return np.array([error, np.diag(own) - (weights * own[picks]).sum(axis=0)])


def matrices(problem, inputs):
    """The student's covariance, and the teacher's second moment about the student's mean."""
    space, student, teacher = problem.space, problem.student, problem.teacher
    taught = space.covariance(teacher.kernel, inputs) + (teacher.mean - student.mean) ** 2
    return space.covariance(student.kernel, inputs), taught


def enumerated_errors(problem, inputs, n, weights=None):
    """The exact true and believed errors, as a sum over every multiset of n inputs."""
    size = len(inputs)
    weights = np.full(size, 1 / size) if weights is None else weights
    own, taught = matrices(problem, inputs)
    noises = problem.student.noise_var, problem.teacher.noise_var
    total = np.zeros(2)
    for picks in itertools.combinations_with_replacement(range(size), n):
        counts = np.bincount(picks, minlength=size) if n else np.zeros(size)
        chance = stats.multinomial.pmf(counts, n, weights) if n else 1.0
        total += chance * direct_errors(own, taught, *noises, picks) @ weights
    return total


def printed_theory(counts, own, taught, noise_var, teacher_noise, n):
    """S(11) and S(12) in their trace form, to 80 digits. It needs n > 0 and every Λ > 0."""
    with mpmath.workdps(80):
        levels = [tuple(map(mpmath.mpf, row)) for row in zip(counts, own, taught, strict=True)]
        low, high = mpmath.mpf(10) ** -200, sum(m * a for m, a, _ in levels)
        for _ in range(230):
            believed = mpmath.sqrt(low * high)
            k = noise_var + believed
            if sum(m / (1 / a + n / k) for m, a, _ in levels) > believed:
                low = believed
            else:
                high = believed
        squares = [(m / (1 / a + n / k) ** 2, a, b) for m, a, b in levels]
        top = sum(g * (teacher_noise + k**2 / n * b / a**2) for g, a, b in squares)
        bottom = sum(g * (noise_var + k**2 / n / a) for g, a, _ in squares)
        return float(believed * top / bottom), float(believed)
