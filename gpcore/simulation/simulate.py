"""Choosing a simulator for a problem."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gpcore._arguments import Indices, Seed, instance, whole_numbers
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.sampling import Estimator, Sampler
from gpcore.simulation.interval import interval_estimator
from gpcore.simulation.merged import counting_estimator
from gpcore.simulation.nested import nested_estimator
from gpcore.spaces.hypercube import Hypercube
from gpcore.spaces.torus import Torus


def simulate_curve(
    problem: Problem,
    n: ArrayLike,
    *,
    repeats: int | None = None,
    rel_stderr: float = 0.01,
    seed: Seed = None,
    n_jobs: int = -1,
) -> Curve:
    """Measure the learning curve at the whole-number sizes n, by S(5)::

        ε = ⟨C*(x, x) - 2 k*(x)ᵀ K⁻¹ k(x) + k(x)ᵀ K⁻¹ K* K⁻¹ k(x)⟩

    The teacher and the noise are averaged exactly; only inputs are sampled. At small n, where
    training sets are cheap, one repeat is the mean over many of them.

    The cost grows as n³, except on ``Torus(1)``, where it grows as n for ``RBF``, ``OU``, ``MB2``
    and ``Matern`` with ``nu`` 0.5, 1.5, 2.5 or 3.5.

    Sampling runs exactly ``repeats`` times, or else until ``stderr <= rel_stderr * error`` at
    every n; it warns if it reaches 10,000 repeats first. ``n_jobs`` counts joblib workers, and
    does not change the result for a given ``seed``.

    ``details["believed_samples"]`` is the believed error of each repeat.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    sampler = Sampler(repeats, rel_stderr, seed, n_jobs)
    sizes = whole_numbers("n", n)
    return sampler.curve("simulation", sizes, problem.space.size, partial(_estimator, problem))


def _estimator(problem: Problem, sizes: Indices) -> Estimator:
    space = problem.space
    if isinstance(space, Hypercube) and space.size <= sizes[-1]:
        # A factorisation of size V for each n, against a single one of the largest size.
        counting = np.sum(np.minimum(sizes / space.size, 1) ** 2) + 0.01 * len(sizes)
        if counting < (sizes[-1] / space.size) ** 3:
            return counting_estimator(problem, space.all_inputs(), sizes)
    if space == Torus(1):
        return interval_estimator(problem, sizes)
    return nested_estimator(problem, sizes)
