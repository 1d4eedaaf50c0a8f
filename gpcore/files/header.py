"""Telling titles and the header from the edges below them."""

from gpcore.files.headings import WEIGHTS, column_named, end_columns, plain
from gpcore.files.numbers import is_number
from gpcore.files.options import Options, Weight
from gpcore.files.rows import Row, Rows

MISSING = {"", "-", "?", "n/a", "#n/a", "na", "nan", "null", "none", "inf", "infinity"}


def find_header(
    rows: Rows, options: Options, weight: Weight, notes: list[str]
) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the sampled rows of edges."""
    sample, choice = rows.sample, options.header
    if not isinstance(choice, bool | None):
        for row in rows.remarks + sample:
            if row.line == choice:
                return row, [below for below in sample if below.line > choice]
        raise ValueError(f"header={choice} names a line that is empty or past the end")
    names = [name for name in options.columns or () if isinstance(name, str)]
    header = None
    if choice is not False:
        remarks = [row for row in rows.remarks[::-1] if len(row.cells) == rows.width]
        header = next((row for row in sample[:30] + remarks if _heads(row, names)), None)
    if header:
        above = [row for row in sample if row.line < header.line]
        if any(_filled(row) >= _filled(header) for row in above):
            raise ValueError(
                f"line {header.line} looks like a header, but rows above it look like edges; "
                f"pass header={header.line} to skip them, or header=False if all are edges"
            )
    else:
        start = next((i for i in range(len(sample)) if not _is_title(sample, i, rows.width)), 0)
        above, rest = sample[:start], sample[start:]
        if rest and choice is not False:
            if choice or _names_columns(rest[0], weight):
                header = rest[0]
            elif words_over_numbers(rest):
                header = rest[0]
                notes.append(f"took line {header.line} for a header (see header=)")
    if above:
        notes.append(f"skipped {len(above)} title row(s) such as {above[0].cells[0]!r:.40}")
    return header, [row for row in sample[len(above) :] if row is not header]


def words_over_numbers(rows: list[Row]) -> bool:
    """Whether the first row has words above columns of numbers, and is like no edge."""
    first = rows[0].cells
    if any(map(is_number, first)) or any(row.cells[0] in first[:2] for row in rows[1:]):
        return False
    for i, cell in enumerate(first):
        below = [row.cells[i] for row in rows[1:] if i < len(row.cells) and row.cells[i]]
        if below and cell.casefold() not in MISSING and all(map(is_number, below)):
            return True
    return False


def _heads(row: Row, names: list[str]) -> bool:
    if names:
        return all(column_named(name, row.cells) is not None for name in names)
    return bool(end_columns(row.cells))


def _names_columns(row: Row, weight: Weight) -> bool:
    """Whether the row starts with the empty heading of an index, or names a weight."""
    wanted = WEIGHTS | {plain(weight)} if isinstance(weight, str) else WEIGHTS
    return len(row.cells) > 2 and (not row.cells[0] or bool(wanted & {*map(plain, row.cells[2:])}))


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_title(sample: list[Row], i: int, width: int) -> bool:
    cells = sample[i].cells
    if len(cells) == 1:
        return True
    numbered = all(map(is_number, sample[-1].cells[:2]))
    worded = bool(cells[0]) and not any(map(is_number, cells[:2]))
    return numbered and worded and len(cells) != width
