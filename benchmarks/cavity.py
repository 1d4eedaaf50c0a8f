"""Cavity curves on Erdős-Rényi graphs, against the inversions that the papers' form needs.

Targets: a 20-point global curve to 1% at least 60 times faster than 2 million batched inversions
of a complex 21 × 21 matrix; a local one within 10 times of that curve.
"""

from functools import partial

import numpy as np
from _timing import best_times, timed

import gpcore as gp

GRAPHS = gp.ErdosRenyiGraphs(3)
SIZES = GRAPHS.num_vertices * np.geomspace(0.01, 10, 20)
MATRICES = np.random.default_rng(0).normal(size=(10_000, 21, 42)).view(complex)


def curve(p: int, normalize: str, seed: int = 0) -> None:
    problem = gp.Problem(GRAPHS, gp.GP(gp.RandomWalk(2, p, normalize), 0.1))
    found = gp.predict_curve(problem, SIZES, seed=seed)
    assert (found.stderr <= 0.01 * found.error).all()


def invert() -> None:
    for _ in range(4):
        np.linalg.inv(MATRICES)


curve(2, "global")  # compiles, or loads the compiled code
# The number of repeats is random, so a curve's time is the median over five seeds.
jobs = [partial(curve, 10, kind, seed) for kind in ("global", "local") for seed in range(5)]
inverting, *times = best_times(invert, *jobs, rounds=3)
papers, (fast, local) = 50 * inverting, np.median(np.reshape(times, (2, 5)), axis=1)
print(f"2 million inversions (200 times a batch of 10,000): {papers:.0f} s")
print(f"global: {fast:.2f} s, {papers / fast:.0f} times faster")
print(f"local: {local:.2f} s, {local / fast:.1f} times the global curve")
for p in (20, 30, 50):
    seconds, _ = timed(partial(curve, p, "global"))
    print(f"global, p = {p}: {seconds:.1f} s, {seconds / fast:.0f} times p = 10")
