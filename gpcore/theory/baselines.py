"""The eigenvalue and variational theories on graphs and tables."""

import numpy as np

from gpcore._arguments import Array
from gpcore.problem import Problem
from gpcore.sampling import Estimator
from gpcore.spaces.ensembles import Ensemble
from gpcore.spaces.finite import FiniteSpace
from gpcore.spaces.graph import Graph
from gpcore.theory.eigenvalue import Prediction, eigenvalue_prediction
from gpcore.theory.variational import variational_prediction

LARGEST_SAMPLED_GRAPH = 1000


def baseline_prediction(
    problem: Problem, method: str, seen: FiniteSpace, true: FiniteSpace, n: Array
) -> Prediction:
    if method == "variational":
        return variational_prediction(problem, seen, true, n)
    kernels = problem.student.kernel, problem._truth.kernel
    spectra = seen._spectrum_against(kernels[0], true, kernels[1], problem._offset)
    return eigenvalue_prediction(problem, *spectra, n)


def baseline_estimator(problem: Problem, method: str, n: Array) -> Estimator:
    """The mean over sampled graphs, or over the edges that the student sees, at the same ν."""
    space = problem.space
    assert isinstance(space, Graph | Ensemble)
    size = space.size if isinstance(space, Graph) else min(space.size, LARGEST_SAMPLED_GRAPH)

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        true = space if isinstance(space, Graph) else space._graph(size, rng)
        seen = true._thinned(problem.edge_fraction, rng)
        found = baseline_prediction(problem, method, seen, true, n * (size / space.size))
        learned = found.learned * space.size / size
        return {"error": found.error, "believed_error": found.believed, "modes_learned": learned}

    return Estimator(draw, floats=10 * size**2, fewest_repeats=8)
