"""Choosing the columns that hold the two ends and the weight."""

import re

from gpcore.files.headings import INDEXES, WEIGHTS, column_named, end_columns, plain
from gpcore.files.numbers import is_number
from gpcore.files.options import Options, Weight
from gpcore.files.rows import Row

# Rows written as "1 -> 2", "1: 2 3" or "(1, 2)".
PUNCTUATED = re.compile(r".*\t[-<>=]+|.*:\t.*|[(\[][^)\]]*\t.*")
CURE = "pass columns=, such as columns=(0, 1), for the two ends"


def find_ends(headings: list[str], body: list[Row], options: Options, weight: Weight) -> list[int]:
    if options.columns:
        chosen = [_column("columns", column, headings) for column in options.columns]
        if len(set(chosen)) < len(chosen):
            raise ValueError(f"columns={options.columns!r} names one column twice")
        return chosen[:2]
    if not headings:
        _refuse_doubtful(body)
        return [0, 1]
    if known := end_columns(headings):
        return known
    aside = WEIGHTS | INDEXES | {plain(weight) if isinstance(weight, str) else ""}
    left = [i for i, heading in enumerate(headings) if plain(heading) not in aside]
    if len(left) > 2:
        # Fractions are measurements, not names.
        left = [i for i in left if not _fractions(body, i)]
    if len(left) != 2:
        raise ValueError(f"the header {headings!r:.200} does not show the ends of an edge; {CURE}")
    return left


def find_weight(
    headings: list[str], width: int, ends: list[int], options: Options, weight: Weight
) -> int | None:
    if options.columns and len(options.columns) == 3:
        if weight is not True:
            raise ValueError("a third entry in columns is the weight, and needs weight=True")
        return _column("columns", options.columns[2], headings)
    if not weight:
        return None
    if isinstance(weight, str) and headings:
        return _column("weight", weight, headings)
    if (named := column_named("weight", headings)) is not None:
        return named
    indexes = [i for i, heading in enumerate(headings) if plain(heading) in INDEXES]
    left = [i for i in range(width) if i not in ends + indexes]
    if not left:
        raise ValueError("the table has no column for the weight; leave weight out")
    if len(left) > 1 or weight not in (True, "weight"):
        raise ValueError(
            "no heading shows which column is the weight; pass its heading as weight=, or "
            "weight=True and its position, as in columns=(0, 1, 2)"
        )
    return left[0]


def counts_rows(body: list[Row]) -> bool:
    firsts = [row.cells[0] for row in body]
    return any(firsts == [str(start + i) for i in range(len(body))] for start in (0, 1))


def _column(argument: str, column: str | int, headings: list[str]) -> int:
    if not isinstance(column, str):
        if column < 0:
            raise ValueError(f"{argument} counts from 0, so cannot hold {column}")
        return int(column)
    if (found := column_named(column, headings)) is None:
        header = (
            f"the header is {headings!r:.200}" if headings else "no header has it (see header=)"
        )
        raise ValueError(f"{argument} names {column!r}, which is not one column; {header}")
    return found


def _fractions(body: list[Row], i: int) -> bool:
    cells = [row.cells[i] for row in body if i < len(row.cells)]
    return all(map(is_number, cells)) and any(not cell.lstrip("-").isdecimal() for cell in cells)


def _refuse_doubtful(body: list[Row]) -> None:
    """Without a header, the ends come first, unless they hold row numbers or punctuation."""
    if body and all(PUNCTUATED.fullmatch("\t".join(row.cells[:2])) for row in body):
        raise ValueError(
            f"line {body[0].line}: {body[0].cells!r:.80} has punctuation for, or in, its names; "
            f"remove it, or {CURE}"
        )
    if len(body) < 3 or min(len(row.cells) for row in body) < 3 or not counts_rows(body):
        return
    path = all(row.cells[1] == after.cells[0] for row, after in zip(body, body[1:], strict=False))
    if not path and not _fractions(body, 2):
        raise ValueError(
            f"line {body[0].line}: the first column may number the rows; pass columns=(1, 2) "
            "if it does, or columns=(0, 1) if it holds vertices"
        )
