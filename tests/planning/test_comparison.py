import numpy as np
import pandas as pd
import pytest

import gpcore as gp

TEACHER = gp.GP(gp.MB2(0.1), 0.1)
STUDENTS = {
    "right": TEACHER,
    "<b>smooth</b>": gp.GP(gp.RBF(0.1), 0.1),
    "timid": gp.GP(gp.MB2(0.1), 1),
}


@pytest.mark.parametrize("given", [{"n": 200}, {"target_error": 0.00992}])
def test_each_column_follows_from_the_curves(given):
    table = gp.compare_students(gp.Torus(), STUDENTS, teacher=TEACHER, **given)
    problems = [gp.Problem(gp.Torus(), student, teacher=TEACHER) for student in STUDENTS.values()]
    curves = [gp.predict_curve(problem, range(2000)) for problem in problems]
    errors = np.array([curve.error[table.n] for curve in curves])
    needed = np.array([np.argmax(curve.error <= table.target_error) for curve in curves])
    assert needed[0] == table.n and table.reference == "teacher"
    frame = pd.DataFrame(table.to_dict())
    assert frame["extra_error"].tolist() == pytest.approx(errors - errors[0])
    assert frame["extra_labels"].tolist() == (needed - needed[0]).tolist()
    assert frame["overconfidence"][0] == pytest.approx(1)
    assert frame["overconfidence"][2] < 1 < frame["overconfidence"][1]
    assert "<b>smooth</b>" in repr(table) and not hasattr(table, "_repr_html_")


def test_a_fixed_target_is_compared_with_the_best_student():
    x = np.linspace(0, 1, 40)
    target = gp.Target(100 + np.sin(6 * x), 0.01)
    students = {
        "flat": gp.GP(gp.DotProduct([1]), 0.5, mean=100),
        "good": gp.GP(gp.RBF(0.3), 0.01, mean=100),
        "rough": gp.GP(gp.OU(0.05), 0.01, mean=100),
    }
    table = gp.compare_students(
        gp.Points(x), students, teacher=target, n=20, rel_stderr=0.1, seed=0
    )
    assert table.reference == "good" and table["extra_error"][1] == table["extra_labels"][1] == 0
    assert table["extra_labels"][0] == np.inf and 20 < table["extra_labels"][2] < np.inf
    assert table.budgets["flat"].floor == pytest.approx(target.values.var(), rel=1e-3)
    assert "unreachable" in repr(table)


def test_two_names_that_print_alike_do_not_lose_a_student():
    model = gp.GP(gp.RBF(2), 0.1)
    with pytest.raises(ValueError, match="names that differ as text"):
        gp.compare_students(gp.Hypercube(4), {1: model, "1": model}, teacher=model, n=3)
