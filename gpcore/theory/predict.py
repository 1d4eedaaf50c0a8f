"""Choosing a theory for a problem."""

from numpy.typing import ArrayLike

from gpcore._arguments import Seed, instance, non_negative_vector, one_of
from gpcore.curve import Curve
from gpcore.problem import Problem
from gpcore.sampling import Sampler
from gpcore.theory.eigenvalue import eigenvalue_curve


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

    The method ``"eigenvalue"``, which ``"auto"`` chooses, is S(11) and S(12). With eigenvalues
    Λ of multiplicity m, and a star for the teacher::

        k = σ² + ε̂,    r = k / (k + nΛ),    ε̂ = Σ m Λ r
        q = Σ m nΛ² / (k + nΛ)²,    ε = (Σ m Λ* r² + σ*² q) / (1 - q)

    Its ``details`` are ``"effective_noise"`` (k) and ``"q"``. It is an approximation, and warns
    where repeated inputs make it mislead. It samples nothing, so it meets any ``rel_stderr``
    and gives the same curve for any ``seed`` and ``n_jobs``.
    """
    instance("problem", problem, Problem, "Problem(space, student)")
    one_of("method", method, "auto", "eigenvalue")
    Sampler(None, rel_stderr, seed, n_jobs)
    return eigenvalue_curve(problem, non_negative_vector("n", n))
