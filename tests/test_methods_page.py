"""The tables of the reference page "Which method to trust" are true, and leave nothing out."""

import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from oracles import assert_within_errors

import gpcore as gp

PAGE = (Path(__file__).parents[1] / "book/reference/methods.md").read_text(encoding="utf-8")
FOREST, RING = nx.path_graph(6), nx.cycle_graph(6)
WALKS = gp.RandomWalk(3, 2), gp.RandomWalk(3, 1)
SPACES = {
    "Hypercube": (lambda: gp.Hypercube(4), gp.RBF(2), gp.OU(2)),
    "Torus": (gp.Torus, gp.OU(0.3), gp.MB2(0.2)),
    "Modes": (lambda: gp.Modes([6]), gp.Eigenvalues([0.2]), gp.Eigenvalues([0.1])),
    "Points": (lambda **kw: gp.Points(range(6), **kw), gp.RBF(1), gp.OU(2)),
    "forest": (lambda **kw: gp.Graph(FOREST, **kw), *WALKS),
    "loopy graph": (lambda **kw: gp.Graph(RING, **kw), *WALKS),
    "ensemble": (lambda: gp.RegularGraphs(1, 6), *WALKS),
}
OPTIONS = {
    "distinct": {"replace": False},
    "unseen": {"test_on": "unseen"},
    "hidden edges": {"edge_fraction": 0.5},
    "target": {"teacher": gp.Target(np.sin(np.arange(6)), 0.1)},
}
KERNELS = {
    "RBF": gp.RBF(1),
    "OU": gp.OU(1),
    "MB2": gp.MB2(1),
    "Matern": gp.Matern(1, 2),
    "Linear": gp.Linear(),
    "DotProduct": gp.DotProduct(np.exp),
    "Eigenvalues": gp.Eigenvalues([1]),
    "RandomWalk": WALKS[0],
    "Custom function": gp.Custom(lambda x, y: x @ y.T),
    "Custom matrix": gp.Custom(np.eye(6)),
}


def table(header):
    lines = PAGE[PAGE.index(f"| {header} |") :].split("\n\n")[0].splitlines()
    names, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


ENTRIES = {
    (space, setting): row
    for row in table("space | setting")
    for space, setting in itertools.product(row["space"].split(", "), row["setting"].split(", "))
}


def problem_for(space, setting):
    make, own, taught = SPACES[space]
    own = KERNELS["Custom matrix"] if setting == "custom" else own
    options = {"teacher": gp.GP(taught, 0.1, mean=float(setting == "wrong mean"))}
    return gp.Problem(
        make(**({"input_weights": range(1, 7)} if setting == "weights" else {})),
        gp.GP(own, 0 if setting == "no noise" else 0.5),
        **options | OPTIONS.get(setting, {}),
    )


def test_every_space_and_setting_has_an_entry():
    everywhere = itertools.product(SPACES, ["plain", "wrong mean", "no noise", *OPTIONS])
    listed = itertools.product(["Points", "forest", "loopy graph"], ["weights", "custom"])
    assert set(ENTRIES) == {*everywhere, *listed}


@pytest.mark.filterwarnings("ignore::gpcore.AccuracyWarning")
@pytest.mark.parametrize(("space", "setting"), ENTRIES)
def test_methods(space, setting):
    curves, options = {}, {"rel_stderr": 0.2, "seed": 0, "n_jobs": 1}
    for method in ("simulation", "eigenvalue", "variational", "cavity"):

        def run(method=method):
            if method == "simulation":
                return gp.simulate_curve(problem_for(space, setting), 2, **options)
            return gp.predict_curve(problem_for(space, setting), 2, method=method, **options)

        if ENTRIES[space, setting][method] == "refused":
            with pytest.raises((ValueError, TypeError)):
                run()
        else:
            curves[method] = run()
            assert curves[method].method == method and 0 < curves[method].error[0] < 10
    if space == "forest" and "cavity" in curves:
        first, second = curves["cavity"], curves["simulation"]
        assert_within_errors(first.error, second.error, np.hypot(first.stderr, second.stderr), 20)


@pytest.mark.parametrize("row", table("kernel"), ids=lambda row: row["kernel"])
def test_kernels(row):
    for name, column in itertools.product(row["kernel"].split(", "), list(row)[1:]):
        space, model = SPACES[{"Graph": "forest"}.get(column, column)][0](), gp.GP(KERNELS[name], 1)
        if row[column] == "refused":
            with pytest.raises(TypeError):
                gp.Problem(space, model)
        else:
            assert gp.simulate_curve(gp.Problem(space, model), 1, repeats=2).error > 0
