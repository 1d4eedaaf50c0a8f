"""Choosing a simulator for a problem."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gpcore._arguments import Array, Indices, Seed, instance, whole_numbers
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.sampling import Estimator, Sampler
from gpcore.simulation.finite import dense_draw, dense_floats, hypercube_estimator
from gpcore.simulation.interval import interval_estimator
from gpcore.simulation.nested import nested_estimator
from gpcore.spaces.communities import CommunityGraphs
from gpcore.spaces.ensembles import Ensemble
from gpcore.spaces.finite import FiniteSpace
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

    The teacher and the noise are averaged exactly; only inputs, and graphs from an ensemble, are
    sampled. A repeat may be the weighted mean of several training sets: of many where they are
    cheap, and on a finite space of some that leave an input unlabelled on purpose.

    The cost grows as n³, up to n ≈ V on a finite space. On ``Torus(1)`` it grows as n for
    ``RBF``, ``OU``, ``MB2`` and ``Matern`` with ``nu`` 0.5, 1.5, 2.5 or 3.5.

    Sampling runs exactly ``repeats`` times, or else until ``stderr <= rel_stderr * error`` at
    every n; it warns if it reaches 10,000 repeats first. ``n_jobs`` counts joblib workers, and
    does not change the result for a given ``seed``.

    The ``details``, of which all but the first have one row for each n:

    - ``"believed_samples"``: the believed error of each repeat.
    - ``"input_errors"``, on one graph: the mean error at each vertex. With ``test_on="unseen"``
      each is weighted by how likely the vertex is to be unlabelled, relative to the others.
    - ``"error_sample"``, on graphs and ensembles: errors at random vertices for random training
      sets, whose histogram is the distribution of the error.
    - ``"community_errors"``, on ``CommunityGraphs``: the mean error in each community.

    Each mean has its standard error under its name with ``"_stderr"`` appended.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    sampler = Sampler(repeats, rel_stderr, seed, n_jobs)
    sizes = whole_numbers("n", n)
    problem._check_sizes(sizes)
    return sampler.curve(
        "simulation", sizes, problem.space.size, lambda n, _: _estimator(problem, n)
    )


def _estimator(problem: Problem, sizes: Indices) -> Estimator:
    space = problem.space
    if isinstance(space, Ensemble):
        return Estimator(partial(_ensemble_draw, problem, space, sizes), dense_floats(space.size))
    if isinstance(space, FiniteSpace):
        return Estimator(partial(dense_draw, problem, space, sizes), dense_floats(space.size))
    if isinstance(space, Hypercube) and _better_listed(problem, space.size, sizes):
        return hypercube_estimator(problem, space, sizes)
    if space == Torus(1):
        return interval_estimator(problem, sizes)
    return nested_estimator(problem, sizes)


def _better_listed(problem: Problem, size: int, sizes: Indices) -> bool:
    """Listing costs a factorisation for each n, but it alone handles rare unlabelled corners."""
    if not problem._plain_sampling:
        return size <= max(1024, 4 * int(sizes[-1]))
    return size * 2 < int(sizes[-1]) and (size > 32 or int(sizes[-1]) > 4 * size)


def _ensemble_draw(
    problem: Problem, ensemble: Ensemble, sizes: Indices, rng: np.random.Generator
) -> dict[str, Array]:
    found = dense_draw(problem, ensemble.sample(rng), sizes, rng)
    errors = found.pop("input_errors")
    if isinstance(ensemble, CommunityGraphs):
        members = np.eye(len(ensemble.fractions))[ensemble.communities]
        found["community_errors"] = errors @ members / members.sum(axis=0)
    return found
