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


def curve_time(p: int, normalize: str, seeds: int) -> float:
    """The median over seeds, since the number of repeats is random."""
    problem = gp.Problem(GRAPHS, gp.GP(gp.RandomWalk(2, p, normalize), 0.1))
    runs = [timed(partial(gp.predict_curve, problem, SIZES, seed=seed)) for seed in range(seeds)]
    assert all((curve.stderr <= 0.01 * curve.error).all() for _, curve in runs)
    return float(np.median([seconds for seconds, _ in runs]))


curve_time(2, "global", seeds=1)  # compiles, or loads the compiled code
matrices = np.random.default_rng(0).normal(size=(10_000, 21, 42)).view(complex)
papers = 200 * best_times(partial(np.linalg.inv, matrices), rounds=5)[0]
fast, local = curve_time(10, "global", seeds=5), curve_time(10, "local", seeds=3)
print(f"2 million inversions (200 times a batch of 10,000): {papers:.0f} s")
print(f"global: {fast:.2f} s, {papers / fast:.0f} times faster")
print(f"local: {local:.2f} s, {local / fast:.1f} times the global curve")
for p in (20, 30, 50):
    seconds = curve_time(p, "global", seeds=1)
    print(f"global, p = {p}: {seconds:.1f} s, {seconds / fast:.0f} times p = 10")
