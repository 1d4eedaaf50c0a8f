"""The cavity prediction for an ensemble of graphs, as V → ∞.

Small components are summed exactly. The rest, the bulk, is sampled by population dynamics where
every normalisation is global. Otherwise a message is tied to the one coming back, through κ, and
messages are passed on a large sampled graph, which keeps that tie.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from gpcore._arguments import Array
from gpcore.counts import LARGEST_SMALL_COMPONENT, mean_with_own_labels, with_own_labels
from gpcore.problem import Problem
from gpcore.sampling import Estimator
from gpcore.spaces.communities import CommunityGraphs
from gpcore.spaces.ensembles import DegreeEnsemble, Ensemble, poisson_law
from gpcore.theory.cavity.network import Models, Network, even_draws, walks
from gpcore.theory.cavity.population import Population
from gpcore.theory.cavity.small_trees import small_trees

FEWEST_REPEATS = 12


class CountLaw:
    """The number of labels at a vertex: Poisson(ν), or Bernoulli(ν) without replacement."""

    def __init__(self, nu: float, replace: bool) -> None:
        self.values, self.chances = np.array([0.0, 1.0]), np.array([1 - nu, nu])
        if replace and nu > 0:
            # A wide law is smooth, so every few counts suffice.
            width, stride = 7 * math.sqrt(nu) + 5, max(1, int(math.sqrt(nu) / 3))
            counts = np.arange(max(1, int(nu - width)), nu + width, stride, dtype=float)
            law = poisson_law(counts, nu)
            self.values = np.append(0, counts)
            self.chances = np.append(math.exp(-nu), -math.expm1(-nu) * law / law.sum())

    def quantiles(self, u: Array) -> Array:
        return self.values[np.searchsorted(self.chances.cumsum()[:-1], u, side="right")]


class EnsembleCavity:
    def __init__(self, problem: Problem, ensemble: Ensemble, n: Array, rel_stderr: float) -> None:
        self.problem, self.ensemble, self.rel_stderr = problem, ensemble, rel_stderr
        self.laws = [CountLaw(nu, problem.replace) for nu in n / ensemble.size]
        self.trees = small_trees(ensemble)
        self.fractions = np.array(getattr(ensemble, "fractions", [1.0]))
        self.bulk_shares = np.maximum(self.fractions - self.trees.weights(1.0).sum(axis=0), 0)
        self.tolerance = min(rel_stderr, 0.05) / 20
        # The bias of a finite sample of messages falls as one over its size.
        self.members = int(np.clip(1.3 / rel_stderr, 130, 4000))
        scarcest = min(self.fractions.min(), max(self.bulk_shares.sum(), 0.01))
        self.vertices = 2 * int(max(np.clip(2.5 / rel_stderr, 250, 5000), 25 / scarcest))
        self.settling: list[int] = []
        self.measuring = 1
        self.by_population = (
            isinstance(ensemble, DegreeEnsemble)
            and problem.edge_fraction == 1
            and (
                all(kernel.normalize == "global" for kernel in walks(problem))
                or np.count_nonzero(ensemble._degree_law) == 1  # where local is global
            )
            and self.bulk_shares.sum() > 0.2
        )

    def estimator(self, rng: np.random.Generator) -> Estimator:
        """A pilot run gives the convergence traces, and the length of a population's runs."""
        if self.by_population:
            traces = self._equilibrate(rng)
        else:
            traces = []
            self.draw(rng, traces)
        floats = 12 * self.vertices * Models.of(self.problem).floats()
        return Estimator(self.draw, floats, FEWEST_REPEATS, {"convergence": traces})

    def _population(self, sweeps: tuple[int, int], rng: np.random.Generator) -> Population:
        assert isinstance(self.ensemble, DegreeEnsemble)
        return Population(self.problem, self.ensemble, self.members, sweeps, rng)

    def _equilibrate(self, rng: np.random.Generator) -> list[Array]:
        depth = max(kernel.p for kernel in walks(self.problem)) // 2 + 1
        pilot = self._population((depth, 1), rng)
        means = pilot.returns().mean(axis=1)
        traces, sweeps = [], 4
        for law in self.laws:
            trace = None
            while trace is None:
                if pilot.settling != 2 * sweeps or pilot.measured.size:
                    pilot = self._population((2 * sweeps, 0), rng)
                    pilot.normalise(means)
                trace = pilot.forgetting(law.quantiles(pilot.draws), self.tolerance)
                sweeps = 2 * sweeps if trace is None else max(4, len(trace) + 1)
            traces.append(trace)
        self.settling = [len(trace) for trace in traces] + [depth]
        # Measure for longer where settling is dear, or where much precision is asked for.
        self.measuring = min(math.ceil(max(self.settling) * 0.006 / self.rel_stderr), 50)
        return traces

    def _network(self, size: int, ends: Any, rng: np.random.Generator) -> Network:
        seen = rng.random(ends.shape[1]) < self.problem.edge_fraction
        return Network.build(self.problem, size, ends, np.array([seen, np.ones(len(seen))]))

    def draw(self, rng: np.random.Generator, traces: list[Array] | None = None) -> dict[str, Array]:
        small = self._network(len(self.trees.labelled), self.trees.ends, rng)
        bulk: Population | Network
        if self.by_population:
            bulk = self._population((max(self.settling), self.measuring), rng)
            inside, bulk_draws = np.ones((len(bulk.measured), 1)), bulk.draws
        else:
            size = self.vertices
            ends = self.ensemble._tree_like_edges(size, rng)
            bulk = self._network(size, ends, rng)
            bulk_draws = even_draws(np.bincount(ends.ravel(), minlength=size), rng)
            inside = np.eye(len(self.fractions))[self.ensemble._communities(size)]
            inside *= ~_in_small_tree(size, ends)[:, None]
        bulk_weights = inside * self.bulk_shares / np.maximum(inside.sum(axis=0), 1)

        # κ comes from the same vertices as the errors, so its scatter is in the error bar.
        returns = small.returns(), bulk.returns()
        means = returns[0] @ self.trees.weights(1.0).sum(axis=1) + returns[1] @ bulk_weights.sum(
            axis=1
        )
        small.normalise(returns[0], means)
        if isinstance(bulk, Population):
            bulk.normalise(means)
        else:
            bulk.normalise(returns[1], means)

        small_draws = rng.random(len(self.trees.labelled))
        errors, samples = [], []
        for index, law in enumerate(self.laws):
            none = law.chances[0]
            counts = law.quantiles(none + (1 - none) * small_draws) * self.trees.labelled
            in_small = small.solve_small(counts)
            if isinstance(bulk, Population):
                in_bulk = bulk.solve(law.quantiles(bulk_draws), self.settling[index])
            else:
                in_bulk, trace = bulk.solve(law.quantiles(bulk_draws), self.tolerance)
                if traces is not None:
                    traces.append(trace)
            cavity = np.append(in_small, in_bulk, axis=1)
            weights = np.vstack([self.trees.weights(none), bulk_weights])
            errors.append(self._with_own_labels(cavity, law) @ weights)
            samples.append(self._sample(cavity, weights.sum(axis=1), law, rng))
        by_community = np.array(errors)
        true, believed = by_community.sum(axis=2).T
        found = {"error": true, "believed_error": believed, "error_sample": np.array(samples)}
        if isinstance(self.ensemble, CommunityGraphs):
            found["community_errors"] = by_community[:, 0] / self.fractions
        return found

    def _with_own_labels(self, cavity: Array, law: CountLaw) -> Array:
        if self.problem.test_on == "unseen":
            return cavity
        return mean_with_own_labels(self.problem, cavity, law.values, law.chances)

    def _sample(
        self, cavity: Array, weights: Array, law: CountLaw, rng: np.random.Generator
    ) -> Array:
        """The true errors of vertices picked at random."""
        count, cumulative = 3 * self.members, weights.cumsum()
        picks = np.searchsorted(cumulative[:-1], cumulative[-1] * rng.random(count), side="right")
        errors: Array = with_own_labels(
            self.problem, cavity[:, picks], law.quantiles(rng.random(count))
        )[0]
        return errors


def _in_small_tree(size: int, ends: Any) -> Any:
    links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
    count, labels = csgraph.connected_components(links, directed=False)
    vertices, edges = np.bincount(labels), np.bincount(labels[ends[0]], minlength=count)
    return ((vertices <= LARGEST_SMALL_COMPONENT) & (edges < vertices))[labels]
