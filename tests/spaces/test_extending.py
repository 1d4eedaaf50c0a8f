"""A reader's own kernel and space, written against the public names alone."""

import numpy as np
import pytest
from oracles import assert_curve_matches, enumerated_errors

import gpcore as gp


class Cauchy(gp.StationaryKernel):
    def profile(self, r):
        return 1 / (1 + r**2)

    def density(self, frequency, dim):
        return np.pi * np.exp(-2 * np.pi * frequency)


class Clock(gp.Space):
    """Five points on a circle."""

    kernel_types = (gp.StationaryKernel,)
    size = 5

    def sample_inputs(self, n, seed=None):
        return np.random.default_rng(seed).integers(5, size=n)

    def gram(self, kernel, x, x2):
        return kernel.at_distance(2 * np.abs(np.sin(np.pi * (x - x2.mT) / 5)))

    def spectrum(self, kernel):
        values = np.fft.fft(self.covariance(kernel, range(5))[0]).real / 5
        return gp.Spectrum(np.arange(5), values, np.ones(5), values)


def test_they_run_through_theory_and_simulation():
    problem = gp.Problem(Clock(), gp.GP(Cauchy(1.0), 0.5), teacher=gp.GP(gp.OU(1.0), 0.1))
    exact = enumerated_errors(problem, range(5), 3)
    assert_curve_matches(gp.simulate_curve(problem, [3], repeats=20, seed=0), *exact)
    # For n ≫ V every point has n/V labels, and the error is the noise in their mean.
    assert gp.predict_curve(problem, 1e9).error == pytest.approx(0.1 * 5 / 1e9, rel=1e-6)
