"""Averaging over how many of the n examples fall on each input of a finite space.

At low noise the error comes mostly from inputs with no label, which grow exponentially rare
with n. Plain sampling would miss them and report a small, false error bar. So they are sampled on
purpose and weighted by their exact probabilities, which leaves the average unbiased.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gpcore._arguments import Array, Indices
from gpcore._linalg import diagonal
from gpcore.kernels.base import Zero
from gpcore.kernels.random_walk import RandomWalk
from gpcore.problem import Problem
from gpcore.spaces.graph import Graph

LARGEST_SMALL_COMPONENT = 4
FEWEST_HITS = 4
RARE = (2.3, 40.0)  # mean counts, between which having no label is rare but still matters


class Solver(NamedTuple):
    """From counts to the true and believed error, as two rows."""

    at_inputs: Callable[[list[Indices]], Iterable[Array]]  # for each stage of a growing set
    left_out: Callable[[Indices, Indices], Array] | None  # at some inputs, without own labels


def with_own_labels(problem: Problem, cavity: Array, counts: Any) -> Array:
    """Add γ labels to an input that has the error e and the variance c without them::

    ε = (σ⁴ e + γ c² σ*²) / (γc + σ²)²,    ε̂ = σ² c / (γc + σ²)
    """
    error, variance = cavity
    noise_var = problem.student.noise_var or 1e-100  # which gives the limit where γc is 0
    total = counts * variance + noise_var
    gain, left = variance / total, noise_var / total
    return np.array(
        [left**2 * error + counts * gain**2 * problem._truth.noise_var, left * variance]
    )


def mean_with_own_labels(problem: Problem, cavity: Array, counts: Array, chances: Array) -> Array:
    """``with_own_labels``, averaged over a law of the counts. It needs σ² > 0."""
    (error, variance), noise_var = cavity, problem.student.noise_var
    left = 1 / (1 + counts[:, None] * (variance / noise_var))
    believed = variance * (chances @ left)
    left *= left
    noise = problem._truth.noise_var * (variance / noise_var) ** 2 * (chances * counts @ left)
    return np.array([error * (chances @ left) + noise, believed])


class Components(NamedTuple):
    """Small components of one size: their vertices, and the two second moments on each."""

    vertices: Indices
    own: Array
    taught: Array


def small_components(problem: Problem, seen: Graph, true: Graph) -> list[Components]:
    """The teacher's components of up to four vertices, which labels elsewhere never reach."""
    own, taught = problem.student.kernel, problem._truth.kernel
    usable = isinstance(own, RandomWalk) and isinstance(taught, RandomWalk | Zero)
    if not (usable and problem.replace and problem.student.noise_var > 1e-11 * own.variance):
        return []
    labels = true._components
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)[labels[order]]
    found = []
    for size in np.unique(sizes[sizes <= LARGEST_SMALL_COMPONENT]):
        vertices = order[sizes == size].reshape(-1, size)
        # No walk leaves a component, so one product serves them all.
        columns = np.zeros((true.size, size))
        columns[vertices] = np.eye(size)
        first = seen._covariance(own).times(columns)[vertices]
        second = true._covariance(taught).times(columns)[vertices]
        means = np.broadcast_to(problem._offset, true.size)[vertices, None]
        found.append(Components(vertices, first, second + means * means.mT))
    return found


def nested_counts(
    problem: Problem, weights: Array, sizes: Indices, rng: np.random.Generator
) -> Iterator[Indices]:
    """The counts of one growing training set."""
    if problem.replace:
        counts = np.zeros(len(weights), np.intp)
        for step in np.diff(sizes, prepend=0):
            counts = counts + rng.multinomial(step, weights)
            yield counts
    else:
        # Each input waits an exponential time at its own rate, and is labelled in that order.
        with np.errstate(divide="ignore"):
            ranks = (rng.exponential(size=len(weights)) / weights).argsort().argsort()
        yield from ((ranks < n).astype(np.intp) for n in sizes)


def mean_errors(
    problem: Problem,
    weights: Array,
    sizes: Indices,
    solve: Solver,
    small: list[Components],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """One unbiased repeat of the curve, and of the error at each input."""
    unseen_only = problem.test_on == "unseen"
    growing = list(nested_counts(problem, weights, sizes, rng.spawn(1)[0]))
    picks = rng.choice(len(weights), min(len(weights), 1000), p=weights)
    believed, at_inputs, sample = list[float](), np.empty((len(sizes), len(weights))), []
    for n, counts, errors in zip(sizes.tolist(), growing, solve.at_inputs(growing), strict=True):
        sample.append(errors[0, picks])
        # The chance that an input is a test input, over exp(scale), which spares an underflow.
        tested, scale = np.ones(len(weights)), 0.0
        if unseen_only:
            tested = 1.0 * (counts == 0)
            if solve.left_out is not None and _few_left(problem, weights, n):
                tested, errors = _each_left_out(counts, solve.left_out, rng)
            errors *= tested
        if problem.replace:
            log_unseen = special.xlog1py(n, -weights)
            if unseen_only:
                scale = log_unseen[weights > 0].max()
                tested = np.exp(np.minimum(log_unseen - scale, 0))
                errors *= np.exp(min(-scale, RARE[1]))
            if solve.left_out is not None:
                errors[:, (log_unseen < -RARE[0]) & (counts == 0)] = 0
                rare = (log_unseen < -RARE[0]) & (log_unseen - scale > -RARE[1]) & (weights < 1)
                if rare.any():
                    unseen = _when_unseen(weights, n, counts, rare, solve.left_out, rng)
                    errors[:, rare] += np.exp(log_unseen[rare] - scale) * unseen
            for group in small:
                errors[:, group.vertices] = _in_components(problem, weights, n, group, scale, rng)
        errors /= weights @ tested
        at_inputs[len(believed)] = errors[0]
        believed.append(errors[1] @ weights)
    return {
        "error": at_inputs @ weights,
        "believed_error": np.array(believed),
        "input_errors": at_inputs,
        "error_sample": np.array(sample),
    }


def _few_left(problem: Problem, weights: Array, n: int) -> bool:
    """Whether n distinct, equally likely inputs leave so few others that testing them is noisy."""
    # Without noise, leaving out each label may cost a factorisation of its own.
    plain = not problem.replace and problem.student.noise_var > 0 and np.ptp(weights) == 0
    return bool(plain and n >= 0.75 * len(weights))


def _each_left_out(
    counts: Indices, solve: Callable[[Indices, Indices], Array], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Label one more input. Each of the n + 1 is then a fair test of the other n."""
    counts, errors = counts.copy(), np.zeros((2, len(counts)))
    counts[rng.choice(np.flatnonzero(counts == 0))] = 1
    errors[:, counts > 0] = solve(counts, np.flatnonzero(counts))
    return counts.astype(float), errors


def _when_unseen(
    weights: Array,
    n: int,
    counts: Indices,
    rare: Any,
    solve: Callable[[Indices, Indices], Array],
    rng: np.random.Generator,
) -> Array:
    """An unbiased estimate of each rare input's error, given that it has no label.

    Add t examples. An input that now holds exactly t, which is likely if t is its mean count,
    has exactly n on the others; so its error without its own labels is a fair sample. Where
    few inputs would be hit like that, some are picked instead, and each gets a set without it.
    """
    chances = weights[rare]
    means = np.round(n * chances / (1 - chances)).astype(np.intp)
    hit_chance = np.zeros(len(chances))
    for t, copies in zip(*np.unique(means, return_counts=True), strict=True):
        ways = -np.log(n + t + 1) - special.betaln(n + 1, t + 1)
        logs = ways + special.xlogy(t, chances) + special.xlog1py(n, -chances)
        hit_chance += np.exp(logs) * copies / len(means)
    inputs, estimates = np.flatnonzero(rare), np.zeros((2, len(chances)))
    if hit_chance.sum() < FEWEST_HITS:
        chosen = rng.permutation(len(inputs))[:FEWEST_HITS]
        for i in chosen:
            others = weights * (np.arange(len(weights)) != inputs[i])
            estimates[:, [i]] = solve(rng.multinomial(n, others / others.sum()), inputs[[i]])
        return estimates * len(inputs) / len(chosen)
    extra = rng.choice(means)
    counts = counts + rng.multinomial(extra, weights)
    if (hits := counts[rare] == extra).any():
        estimates[:, hits] = solve(counts, inputs[hits]) / hit_chance[hits]
    return estimates


def _in_components(
    problem: Problem,
    weights: Array,
    n: int,
    group: Components,
    scale: float,
    rng: np.random.Generator,
) -> Array:
    """Sum over which vertices of each component have no label; sample the others' counts."""
    size = group.vertices.shape[1]
    unseen = np.array(list(itertools.product([False, True], repeat=size)))
    draws = int(np.clip(64 // len(group.vertices), 1, 8))
    chances = weights[group.vertices][:, None]  # axes: component, pattern, vertex
    excluded = np.minimum((chances * unseen).sum(axis=-1, keepdims=True), 1)
    others = np.minimum(chances * ~unseen / np.maximum(1 - excluded, 1e-300), 1)
    others /= np.maximum(others.sum(axis=-1, keepdims=True), 1)
    padded = np.append(others, np.zeros_like(excluded), axis=-1)  # the last takes the rest
    counts = rng.multinomial(n, padded, (draws, *padded.shape[:-1]))[..., :size]
    exact_pattern = ((counts == 0) == unseen).all(axis=-1, keepdims=True)
    shares = np.exp(np.minimum(special.xlog1py(n, -excluded) - scale, 0)) * exact_pattern
    if problem.test_on == "unseen":
        shares = shares * unseen

    roots = np.sqrt(counts)[..., None]
    own, taught = group.own[:, None], group.taught[:, None]
    covariance = roots * own * roots.mT
    diagonal(covariance)[:] += problem.student.noise_var
    scaled = np.linalg.solve(covariance, roots * own)
    miss, noise = roots * scaled - np.eye(size), (scaled**2).sum(axis=-2)
    errors = [
        np.maximum((miss * (moment @ miss)).sum(axis=-2), 0) + model.noise_var * noise
        for moment, model in [(taught, problem._truth), (own, problem.student)]
    ]
    averages: Array = (shares * np.array(errors)).sum(axis=3).mean(axis=1)
    return averages
