"""The cavity prediction for one given graph, which is exact if it has no loops."""

import numpy as np

from gpcore._arguments import Array, Indices, whole_numbers
from gpcore.counts import Solver, mean_errors, nested_counts, small_components, with_own_labels
from gpcore.problem import Problem
from gpcore.sampling import Estimator
from gpcore.spaces.graph import Graph
from gpcore.theory.cavity.network import Models, Network

TOLERANCE = 1e-5  # on the worst message


def network_on(problem: Problem, seen: Graph, true: Graph) -> Network:
    ends, weights = true._edges()
    visible = seen.adjacency[ends[0], ends[1]] if len(weights) else weights
    network = Network.build(problem, true.size, ends, np.array([visible, weights]))
    returns = network.returns()
    network.normalise(returns, returns.mean(axis=1))
    return network


def graph_estimator(
    problem: Problem, graph: Graph, n: Array, rng: np.random.Generator
) -> Estimator:
    whole_numbers("n", np.floor(n))  # counts must fit an integer

    def prepare(rng: np.random.Generator) -> tuple[Graph, Network]:
        seen = graph._thinned(problem.edge_fraction, rng)
        return seen, network_on(problem, seen, graph)

    shared = prepare(rng)

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        seen, network = shared if problem.edge_fraction == 1 else prepare(rng)

        def cavity(counts: Indices) -> Array:
            return network.solve(counts.astype(float), TOLERANCE, worst=True)[0]

        solve = Solver(
            lambda growing: (
                with_own_labels(problem, cavity(counts), counts) for counts in growing
            ),
            lambda counts, inputs: cavity(counts)[:, inputs],
        )
        # A fractional n is rounded at random, which interpolates between its neighbours.
        sizes = np.floor(n + rng.random()).astype(np.intp)
        small = small_components(problem, seen, graph)
        return mean_errors(problem, graph.input_weights, sizes, solve, small, rng)

    pilots = nested_counts(problem, graph.input_weights, n.astype(np.intp), rng)
    traces = [shared[1].solve(counts.astype(float), TOLERANCE, worst=True)[1] for counts in pilots]
    floats = 2 * graph.num_edges * Models.of(problem).floats()
    return Estimator(draw, floats, details={"convergence": traces})
