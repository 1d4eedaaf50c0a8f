"""What each of several candidate models costs, against the best possible."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpcore._arguments import Seed, generator, instance, integer
from gpcore._text import text_table
from gpcore.curve import Curve
from gpcore.models import GP, Target
from gpcore.planning.budget import Budget, examples_needed
from gpcore.planning.curves import Source, chosen_method
from gpcore.problem import Problem
from gpcore.spaces.base import Space


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """The answer of ``compare_students``. ``comparison["error"]`` is one column of its table.

    ``"student"`` is the name, ``"error"`` and ``"stderr"`` are at n, ``"extra_error"`` and
    ``"extra_error_stderr"`` are its excess over the reference, ``"labels"`` is what the student
    needs to reach the target (infinite if it never does), ``"extra_labels"`` is its excess over
    the reference, and ``"overconfidence"`` is the true error over the believed one, at n.

    Attributes:
        n: the number of examples at which errors are compared.
        target_error: the error at which numbers of labels are compared.
        reference: ``"teacher"``, or for a fixed target the name of the best student.
        budgets: each student's ``Budget``, with its interval, by name.
    """

    n: int
    target_error: float
    reference: str
    budgets: dict[str, Budget]
    _columns: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """The columns, ready for ``pandas.DataFrame``."""
        return dict(self._columns)

    def __getitem__(self, column: str) -> Any:
        return self._columns[column]

    def __repr__(self) -> str:
        def cell(column: str, value: Any) -> str:
            if column == "student":
                return str(value)
            if column.endswith("labels"):
                return f"{value:,.0f}" if math.isfinite(value) else "unreachable"
            return f"{value:.2g}" if column.endswith("stderr") else f"{value:.4g}"

        shown = {
            name: [cell(name, value) for value in values]
            for name, values in self._columns.items()
            if name != "extra_error_stderr"
        }
        title = f"Errors at n = {self.n:,}; labels for an error of {self.target_error:.4g}"
        return f"{title}; extras over {self.reference}\n{text_table(shown)}"


def compare_students(
    space: Space,
    students: Mapping[str, GP] | Iterable[GP],
    *,
    teacher: GP | Target,
    n: int | None = None,
    target_error: float | None = None,
    replace: bool = True,
    test_on: str = "all",
    edge_fraction: float = 1.0,
    method: str = "auto",
    max_n: int | None = None,
    rel_stderr: float = 0.01,
    seed: Seed = None,
    n_jobs: int = -1,
) -> Comparison:
    """The extra error, extra labels and overconfidence of each candidate model.

    ``students`` is a mapping from names, or a list. The reference is the student that knows the
    teacher's model and whole graph, which none can beat; for a ``Target``, it is the best of the
    students. Give ``n``, ``target_error`` or both: the one left out is read off the reference's
    curve. The other arguments are those of ``Problem`` and ``examples_needed``.
    """
    instance("students", students, Iterable, '{"smooth": GP(...), "rough": GP(...)}')
    instance("teacher", teacher, (GP, Target), "GP(RBF(1.0), noise_var=0.1)")
    pairs = list(students.items() if isinstance(students, Mapping) else enumerate(students))
    options: dict[str, Any] = {"teacher": teacher, "replace": replace, "test_on": test_on}
    problems = {
        str(name): Problem(space, model, edge_fraction=edge_fraction, **options)
        for name, model in pairs
    }
    if not problems:
        raise ValueError("students must hold at least one model")
    if len(problems) < len(pairs):
        raise ValueError(f"students needs names that differ as text, not {[*dict(pairs)]}")
    if n is None and target_error is None:
        raise ValueError("give n, the number of labels, or target_error, or both")
    rivals = (
        {"teacher": Problem(space, teacher, **options)} if isinstance(teacher, GP) else problems
    )
    everyone = list(dict.fromkeys([*problems.values(), *rivals.values()]))
    methods = {chosen_method(problem, method) for problem in everyone}
    method = methods.pop() if len(methods) == 1 else "simulation"
    shared = int(generator(seed).integers(2**62))  # the same training sets for every student
    budgets: dict[Problem, Budget] = {}

    def labels(problem: Problem, target: float) -> float:
        if problem not in budgets:
            budgets[problem] = examples_needed(
                problem,
                target,
                method=method,
                max_n=max_n,
                rel_stderr=rel_stderr,
                seed=shared,
                n_jobs=n_jobs,
            )
        needed = budgets[problem].n
        return math.inf if needed is None else needed

    size = None if n is None else integer("n", n, at_least=0)
    if target_error is not None:
        fewest = {name: labels(rival, target_error) for name, rival in rivals.items()}
        reference = min(fewest, key=fewest.__getitem__)
        if math.isinf(fewest[reference]):
            raise ValueError(f"target_error is beyond {reference}: {budgets[rivals[reference]]}")
        baseline = int(fewest[reference])
        size = baseline if size is None else size
    assert size is not None
    curves = {p: Source(p, method, rel_stderr, n_jobs).curve([size], shared) for p in everyone}
    if target_error is None:
        reference = min(rivals, key=lambda name: curves[rivals[name]].error[0])
        # A hair above, so that rounding cannot cost the reference a label.
        target_error = float(curves[rivals[reference]].error[0]) * (1 + 1e-9) + 1e-300
        baseline = size
        budgets[rivals[reference]] = Budget(
            n=size,
            low=size,
            high=size,
            floor=None,
            levelled_off=False,
            searched_to=size,
            target_error=target_error,
            method=method,
        )

    rows = [curves[problem] for problem in problems.values()]
    errors, believed = np.array([(row.error[0], row.believed_error[0]) for row in rows]).T
    needed = np.array([labels(problem, target_error) for problem in problems.values()], float)
    extra, extra_stderr = np.array([_excess(row, curves[rivals[reference]]) for row in rows]).T
    certain = np.where(errors > 0, np.inf, 1.0)
    columns = {
        "student": list(problems),
        "error": errors,
        "stderr": np.array([row.stderr[0] for row in rows]),
        "extra_error": extra,
        "extra_error_stderr": extra_stderr,
        "labels": needed,
        "extra_labels": needed - baseline,
        "overconfidence": np.divide(errors, believed, out=certain, where=believed > 0),
    }
    by_name = {name: budgets[problem] for name, problem in problems.items()}
    return Comparison(
        n=size, target_error=target_error, reference=reference, budgets=by_name, _columns=columns
    )


def _excess(curve: Curve, reference: Curve) -> tuple[float, float]:
    """The repeats that both have share their training sets, so much of their scatter cancels."""
    first, second = curve.samples[:, 0], reference.samples[:, 0]
    count = min(len(first), len(second))
    shared = np.cov(first[:count], second[:count])[0, 1] if count > 1 else 0.0
    variance = curve.stderr[0] ** 2 + reference.stderr[0] ** 2
    variance -= 2 * shared / max(len(first), len(second))
    return curve.error[0] - reference.error[0], math.sqrt(max(variance, 0))
