"""A simulated curve of figure 1, against refitting scikit-learn. Target: 800 times cheaper.

The cost at a size is the time for the whole curve, times the squared standard error there.
The baseline draws its teachers from a factor computed beforehand, and tests on all 1,024 corners.
"""

import numpy as np
from _timing import figure_1, timed
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import gpcore as gp

PROBLEM = figure_1(0.01)
SIZES = np.geomspace(2, 600, 20).round().astype(int)
REPEATS = 60
CORNERS = gp.Hypercube(10).all_inputs()
RNG = np.random.default_rng(0)
TEACHERS = gp.sample_prior(PROBLEM.space, PROBLEM.teacher, CORNERS, REPEATS, RNG)


def refit(teacher: np.ndarray) -> list[float]:
    picks = RNG.integers(len(CORNERS), size=SIZES[-1])
    x, y = CORNERS[picks], teacher[picks] + RNG.normal(size=len(picks))
    model = GaussianProcessRegressor(kernels.RBF(2 * 10**0.5), alpha=0.01, optimizer=None)
    return [np.mean((model.fit(x[:n], y[:n]).predict(CORNERS) - teacher) ** 2) for n in SIZES]


slow, errors = timed(lambda: np.array([refit(teacher) for teacher in TEACHERS]))
stderr = errors.std(axis=0, ddof=1) / REPEATS**0.5
for n_jobs in (1, 2):
    fast, curve = timed(
        lambda n_jobs=n_jobs: gp.simulate_curve(
            PROBLEM, SIZES, repeats=REPEATS, seed=1, n_jobs=n_jobs
        )
    )
    assert (np.abs(curve.error - errors.mean(axis=0)) < 5 * np.hypot(stderr, curve.stderr)).all()
    ratios = slow * stderr**2 / (fast * curve.stderr**2)
    print(
        f"n_jobs={n_jobs}: gpcore {fast:.1f} s, scikit-learn {slow:.1f} s; at equal standard "
        f"error {np.median(ratios):.0f} times cheaper (median; {ratios.min():.0f} at worst)"
    )
