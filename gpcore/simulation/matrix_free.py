"""Simulation on a large graph, with sparse products alone.

Teachers are sampled, and the student's weights come from conjugate gradients. The believed error
is the error on teachers drawn from the student's own prior.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from gpcore._arguments import AccuracyWarning, Array, Indices, require_memory
from gpcore._linalg import column_dots
from gpcore.counts import Solver, mean_errors, small_components
from gpcore.curve import Curve
from gpcore.kernels.base import Zero
from gpcore.kernels.random_walk import RandomWalk
from gpcore.problem import Problem
from gpcore.spaces.graph import Graph
from gpcore.spaces.walk import Walk

FEWEST_VERTICES = 2000
MOST_ITERATIONS = 20_000


def suits(problem: Problem, size: int, largest_n: int) -> bool:
    """Iterations grow as √ν/σ, so at low noise the dense method stays quicker for longer."""
    student = problem.student
    walks = isinstance(student.kernel, RandomWalk) and isinstance(
        problem._truth.kernel, RandomWalk | Zero
    )
    ratio = student.noise_var / student.kernel.variance
    return (
        walks
        and ratio > 0
        and size > FEWEST_VERTICES * (1 if ratio >= max(1e-4, 1e-6 * largest_n / size) else 3)
    )


def floats(size: int, sizes: int) -> int:
    needed = size * (4 * sizes + 30 * _teachers(size, 0.01))
    require_memory(2 * needed, f"simulating {sizes} sizes on {size} vertices", "ask for fewer n")
    return needed


def _teachers(size: int, rel_stderr: float) -> int:
    """For each training set. Together they cost less than one by one, up to about eight."""
    return int(np.clip(min(100_000 / size, 2 / (size * rel_stderr**2)), 1, 8))


def draw(
    problem: Problem, sizes: Indices, rel_stderr: float, graph: Graph, rng: np.random.Generator
) -> dict[str, Array]:
    # Separate streams give every student the same teachers for one seed.
    for_edges, for_teacher, for_student, for_counts = rng.spawn(4)
    seen, count = (
        graph._thinned(problem.edge_fraction, for_edges),
        _teachers(graph.size, rel_stderr),
    )
    own, taught = seen._covariance(problem.student.kernel), graph._covariance(problem._truth.kernel)
    assert isinstance(own, Walk)
    functions = np.zeros((graph.size, count)) + np.reshape(problem._offset, (-1, 1))
    if isinstance(taught, Walk):
        functions += taught.sample(count, for_teacher)
    noise = problem._truth.noise_var**0.5 * for_teacher.standard_normal(functions.shape)
    if not problem.matched:
        functions = np.hstack([functions, own.sample(count, for_student)])
        own_noise = problem.student.noise_var**0.5 * for_student.standard_normal(noise.shape)
        noise = np.hstack([noise, own_noise])
    # A residual acts as extra noise. It adds to a matched error only in its square.
    tolerance = rel_stderr / 20 if problem.matched else (rel_stderr / 5) ** 2

    def errors(all_counts: list[Indices]) -> Iterator[Array]:
        for counts in all_counts:
            labelled = np.flatnonzero(counts)
            roots = np.sqrt(counts[labelled])[:, None]
            labels = roots * functions[labelled] + noise[labelled]
            misses = predict(own, labelled, roots, labels, problem.student.noise_var, tolerance)
            misses -= functions
            misses **= 2
            yield np.array([misses[:, :count].mean(axis=1), misses[:, -count:].mean(axis=1)])

    small = small_components(problem, seen, graph)
    found = mean_errors(
        problem, graph.input_weights, sizes, Solver(errors, None), small, for_counts
    )
    del found["error_sample"]  # those of a few teachers scatter far more than their mean does
    return found


def predict(
    walk: Walk, labelled: Indices, roots: Array, labels: Array, noise_var: float, tolerance: float
) -> Array:
    """The posterior mean at every vertex, for each column of ``labels``, which hold √γ ȳ.

    Solves (√γ C √γ + σ²) α = √γ ȳ until the mean square of the residual is ``tolerance`` · σ².
    """
    spread = np.zeros((walk.size, labels.shape[1]))

    def mean_for(alpha: Array) -> Array:
        spread[labelled] = roots * alpha
        return walk.times(spread)

    bound = tolerance * np.minimum(noise_var * len(labelled), column_dots(labels, labels))
    scales = 1 / (roots**2 * walk.variances()[labelled, None] + noise_var)
    alpha, direction, residual = np.zeros_like(labels), np.zeros_like(labels), labels.copy()
    last = np.ones(labels.shape[1])
    for _ in range(MOST_ITERATIONS):
        if (column_dots(residual, residual) <= bound).all():
            # The running residual drifts from the true one, so that is what must pass.
            mean = mean_for(alpha)
            residual = labels - roots * mean[labelled] - noise_var * alpha
            if (column_dots(residual, residual) <= 2 * bound).all():
                return mean
            break
        scaled = scales * residual
        size = column_dots(residual, scaled) + 1e-300
        direction *= size / last
        direction += scaled
        image = roots * mean_for(direction)[labelled] + noise_var * direction
        step, last = size / (column_dots(direction, image) + 1e-300), size
        alpha += step * direction
        residual -= step * image
    raise ValueError(
        f"the iterative solver does not converge for noise_var={noise_var:g} with "
        f"{len(labelled)} labelled vertices; raise noise_var"
    )


def check_unlabelled(problem: Problem, curve: Curve) -> None:
    """This method meets unlabelled vertices only by chance, so say when they are too rare."""
    space, size = problem.space, problem.space.size or 1
    weights = space.input_weights if isinstance(space, Graph) else np.full(size, 1 / size)
    prior = problem._truth.kernel.variance + np.mean(np.square(problem._offset))
    for n, error in zip(curve.n, curve.error, strict=True):
        unlabelled = np.exp(-n * weights) * (weights > 0)
        matters = problem.test_on == "unseen" or weights @ unlabelled * prior > 0.1 * error
        if problem.replace and matters and unlabelled.sum() * len(curve.samples) < 30:
            warnings.warn(
                f"at n={n}, vertices with no label are too rare to sample on so large a graph, "
                "yet may matter; the error and its stderr may be too low",
                AccuracyWarning,
                stacklevel=3,
            )
            return
