"""Choosing a theory for a problem."""

import warnings

from numpy.typing import ArrayLike

from gpcore._arguments import AccuracyWarning, Array, Seed, instance, non_negative_vector, one_of
from gpcore.curve import Curve, exact_curve
from gpcore.problem import Problem
from gpcore.sampling import Sampler
from gpcore.spaces.ensembles import Ensemble
from gpcore.spaces.finite import FiniteSpace
from gpcore.spaces.graph import Graph
from gpcore.spaces.hypercube import Hypercube
from gpcore.spaces.torus import Torus
from gpcore.theory.baselines import baseline_estimator, baseline_prediction
from gpcore.theory.eigenvalue import eigenvalue_prediction, warn_of_repeats

LARGEST_CAVITY_ORDER = 200


def predict_curve(
    problem: Problem,
    n: ArrayLike,
    *,
    method: str = "auto",
    rel_stderr: float = 0.01,
    seed: Seed = None,
    n_jobs: int = -1,
) -> Curve:
    """Predict the learning curve at the sizes n, which need not be whole.

    ``"auto"`` is ``"cavity"`` on ensembles and forests, and ``"eigenvalue"`` on spaces that are
    not graphs. On a graph with loops no theory is reliable, so a method must be named.

    ``"eigenvalue"`` is the approximation S(11) and S(12). With eigenvalues Λ of multiplicity m,
    and a star for the teacher::

        k = σ² + ε̂,    r = k / (k + nΛ),    ε̂ = Σ m Λ r
        q = Σ m nΛ² / (k + nΛ)²,    ε = (Σ m Λ* r² + σ*² q) / (1 - q)

    Its ``details`` have one row for each n:

    - ``"effective_noise"``, k, and ``"q"``.
    - ``"learnability"``: L = 1 - r, the share of a mode that is learned on average, for each
      level of the student's ``spectrum``; and ``"modes_learned"``, Σ m L.
    - ``"mode_errors"``: m Λ* r² + m L² (ε + σ*²) / n, for each level. They sum to ε.
    - ``"bias"``, the error that clean labels would leave, and ``"noise"``, the rest.
    - ``"training_error"``: (σ²/k)² (ε + σ*²), the mean squared miss of the training labels.

    ``"variational"`` gives each input its own k: P = (C⁻¹ + diag(νᵢ / (σ² + Pᵢᵢ)))⁻¹. Its
    ``details`` are ``"input_errors"`` and ``"modes_learned"``. On ``Hypercube`` and ``Torus`` it
    is the eigenvalue theory. Both warn where repeated inputs make them mislead. On an ensemble,
    both are averaged over graphs of ``num_vertices`` vertices (at most 1,000), and keep only
    ``"modes_learned"``.

    ``"cavity"`` passes messages, and is exact on forests, and on ensembles for V → ∞ at
    ν = n / ``num_vertices``. Its ``details`` are those of ``simulate_curve``, and
    ``"convergence"``: for each n, how far a pilot run's messages were from settled in each sweep.

    What is sampled is sampled to ``rel_stderr``, as in ``simulate_curve``.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    one_of("method", method, "auto", "eigenvalue", "variational", "cavity")
    sampler, space = Sampler(None, rel_stderr, seed, n_jobs), problem.space
    sizes = non_negative_vector("n", n)
    problem._check_sizes(sizes)
    if method == "auto":
        if isinstance(space, Graph) and not space._is_forest:
            raise ValueError(
                "no theory is reliable on a graph with loops; use simulate_curve, or name a method"
            )
        method = "cavity" if isinstance(space, Graph | Ensemble) else "eigenvalue"
    if method == "cavity":
        return _cavity_curve(problem, sizes, sampler)
    return _baseline_curve(problem, method, sizes, sampler)


def _baseline_curve(problem: Problem, method: str, n: Array, sampler: Sampler) -> Curve:
    space = problem.space
    problem._require_plain_sampling(f"the {method} theory")
    if method == "variational" and not isinstance(space, Hypercube | Torus):
        if not isinstance(space, FiniteSpace | Ensemble):
            raise ValueError(f'method="variational" is not defined on {space}; use "eigenvalue"')
        if problem.student.noise_var == 0:
            raise ValueError('method="variational" needs a student with noise_var above 0')
    if isinstance(space, Ensemble) or problem.edge_fraction < 1:
        curve = sampler.curve(
            method, n, space.size, lambda n, _: baseline_estimator(problem, method, n)
        )
        learned = curve.details["modes_learned"]
    else:
        if isinstance(space, FiniteSpace):
            found = baseline_prediction(problem, method, space, space, n)
        else:
            spectra = space._joint_spectrum(
                problem.student.kernel, problem._truth.kernel, problem._offset
            )
            found = eigenvalue_prediction(problem, *spectra, n)
        curve = exact_curve(method, n, space.size, found.error, found.believed, found.details)
        learned = found.learned
    warn_of_repeats(problem, curve, learned)
    return curve


def _cavity_curve(problem: Problem, n: Array, sampler: Sampler) -> Curve:
    space = problem.space
    if not isinstance(space, Graph | Ensemble):
        raise ValueError(f'method="cavity" needs a graph or an ensemble, not {space}')
    if problem.student.noise_var == 0:
        raise ValueError("the cavity method needs noise_var above 0; use simulate_curve")
    if isinstance(space, Ensemble) and problem._offset:
        raise ValueError(
            "a wrong mean is felt across the whole graph, which the cavity method on an ensemble "
            "cannot follow; give both models one mean, or use simulate_curve"
        )
    # These load numba, which is slow.
    from gpcore.theory.cavity.ensemble import EnsembleCavity
    from gpcore.theory.cavity.network import walks
    from gpcore.theory.cavity.one_graph import graph_estimator

    if max(kernel.p for kernel in walks(problem)) > LARGEST_CAVITY_ORDER:
        raise ValueError(f"the cavity method needs p ≤ {LARGEST_CAVITY_ORDER}; use simulate_curve")
    if isinstance(space, Ensemble):
        return sampler.curve(
            "cavity",
            n,
            space.size,
            lambda n, rng: EnsembleCavity(problem, space, n, sampler.rel_stderr).estimator(rng),
        )
    if not space._is_forest:
        warnings.warn(
            "the cavity method ignores loops, and short ones can put it far off either way; "
            "confirm with simulate_curve",
            AccuracyWarning,
            stacklevel=3,
        )
    return sampler.curve(
        "cavity", n, space.size, lambda n, rng: graph_estimator(problem, space, n, rng)
    )
