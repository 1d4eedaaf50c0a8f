"""Choosing a simulator for a problem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpcore._arguments import Array, Indices, Seed, instance, whole_numbers
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.sampling import Estimator, Sampler
from gpcore.simulation import matrix_free
from gpcore.simulation.finite import dense_draw, dense_floats, hypercube_estimator
from gpcore.simulation.interval import interval_estimator
from gpcore.simulation.nested import nested_estimator
from gpcore.spaces.communities import CommunityGraphs
from gpcore.spaces.ensembles import Ensemble
from gpcore.spaces.finite import FiniteSpace
from gpcore.spaces.graph import Graph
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
    ``RBF``, ``OU``, ``MB2`` and ``Matern`` with ``nu`` 0.5, 1.5, 2.5 or 3.5. Graphs above
    2,000 vertices (6,000 if σ² is under 10⁻⁴ of the variance) use sampled teachers and an
    iterative solver, at a cost that grows as the number of edges.

    Sampling runs exactly ``repeats`` times, or else until ``stderr <= rel_stderr * error`` at
    every n; it warns if it reaches 10,000 repeats first. ``n_jobs`` counts joblib workers, and
    does not change the result for a given ``seed``.

    The ``details``, of which all but the first have one row for each n:

    - ``"believed_samples"``: the believed error of each repeat.
    - ``"input_errors"``, on a ``Graph`` or ``Points``: the mean error at each input. With
      ``test_on="unseen"`` each is weighted by how likely it is to be unlabelled, relative to
      the others.
    - ``"error_sample"``, there and on ensembles, unless teachers are sampled: errors at random
      inputs for random training sets, whose histogram is the distribution of the error.
    - ``"community_errors"``, on ``CommunityGraphs``: the mean error in each community.

    Each mean has its standard error under its name with ``"_stderr"`` appended.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    sampler = Sampler(repeats, rel_stderr, seed, n_jobs)
    sizes = whole_numbers("n", n)
    problem._check_sizes(sizes)
    space = problem.space
    if isinstance(space, Graph | Ensemble) and matrix_free.suits(
        problem, space.size, int(sizes.max())
    ):
        curve = sampler.curve(
            "simulation",
            sizes,
            space.size,
            lambda n, _: _sparse_estimator(problem, space, n, rel_stderr),
        )
        matrix_free.check_unlabelled(problem, curve)
        return curve
    return sampler.curve("simulation", sizes, space.size, lambda n, _: _estimator(problem, n))


def _sparse_estimator(
    problem: Problem, space: Graph | Ensemble, sizes: Indices, rel_stderr: float
) -> Estimator:
    floats = matrix_free.floats(space.size, len(sizes))
    if isinstance(space, Graph):
        for model in (problem.student, problem._truth):
            space._covariance(model.kernel).times(np.zeros((space.size, 1)))  # normalises, once
    draw = partial(_on_space, partial(matrix_free.draw, problem, sizes, rel_stderr), space)
    # A large graph averages over itself, so a few repeats are both precise and Gaussian.
    return Estimator(draw, floats, fewest_repeats=int(np.clip(2e6 / space.size, 4, 20)))


def _estimator(problem: Problem, sizes: Indices) -> Estimator:
    space = problem.space
    if isinstance(space, FiniteSpace | Ensemble):
        floats = dense_floats(space.size, len(sizes))
        if isinstance(space, FiniteSpace):
            space._covariance(problem.student.kernel).matrix.item(0)  # builds it, once
        return Estimator(partial(_on_space, partial(dense_draw, problem, sizes), space), floats)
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


def _on_space(
    draw: Callable[[Any, np.random.Generator], dict[str, Array]],
    space: FiniteSpace | Ensemble,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """One repeat; for an ensemble, on a new graph."""
    if isinstance(space, FiniteSpace):
        return draw(space, rng)
    found = draw(space.sample(rng), rng)
    errors = found.pop("input_errors")
    if isinstance(space, CommunityGraphs):
        members = np.eye(len(space.fractions))[space.communities]
        found["community_errors"] = errors @ members / members.sum(axis=0)
    return found
