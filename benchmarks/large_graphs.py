"""Matrix-free simulation: 10 sizes up to ν = 1, to 1%, at p = 10 with noise 0.01.

Targets: a road-like graph of a million vertices within 5 minutes and 2 GB, at a cost for each
repeat close to linear in the edges; and a graph with hubs and 100,000 vertices.
"""

from functools import partial

import numpy as np
from _timing import peak_gigabytes, timed
from scipy import sparse

import gpcore as gp


def roads(side: int) -> gp.Graph:
    """A square grid that keeps 70% of its streets, for a mean degree of 2.8."""
    line = sparse.eye_array(side, k=1)
    grid = sparse.kronsum(line, line, format="csr")
    grid.data *= np.random.default_rng(0).random(grid.nnz) < 0.7
    return gp.Graph(grid + grid.T)


def report(name: str, graph: gp.Graph) -> None:
    problem = gp.Problem(graph, gp.GP(gp.RandomWalk(2, 10), 0.01))
    sizes = (graph.num_vertices * np.geomspace(0.01, 1, 10)).round()
    seconds, curve = timed(partial(gp.simulate_curve, problem, sizes, seed=0))
    repeats = len(curve.samples)
    cost = 1e6 * seconds / graph.num_edges / repeats
    print(
        f"{name}, {graph}: {seconds:.0f} s for {repeats} repeats, to "
        f"{(curve.stderr / curve.error).max():.2%}; {cost:.0f} µs for each edge and repeat; "
        f"peak memory so far {peak_gigabytes():.2f} GB"
    )


if __name__ == "__main__":
    for side in (100, 316, 1000):
        report("roads", roads(side))
    report("hubs", gp.PowerLawGraphs(1.5, 1.5, num_vertices=100_000).sample(0))
