"""Finding what separates a table's cells. A space stands for any run of spaces and tabs."""

import re

from gpcore.files.headings import end_columns
from gpcore.files.numbers import is_number

# Commas in quotes, or in the attributes that networkx appends, separate nothing.
PROTECTED = re.compile(r'"[^"]*"|\{.*\}$')


def find_separator(sample: list[tuple[int, str]]) -> str:
    """Choose from the first lines that are not comments, given with their numbers."""
    for mark in "\t;,|":
        if sample and end_columns(sample[0][1].split(mark)):
            return mark
    lines = [PROTECTED.sub("x", line.strip(" ")) for _, line in sample]
    counts = {mark: sum(mark in line.strip() for line in lines) for mark in "\t;,|"}
    most = max(counts.values())
    marks = [mark for mark, count in counts.items() if count == most]
    if 2 * most <= len(lines):
        # Title rows may outnumber the edges.
        headed = (m for m in counts for line in lines if end_columns(line.split(m)))
        if (found := next(headed, None)) or most == 0 or marks[0] not in lines[-1]:
            return found or " "
    lines = [line for line in lines if marks[0] in line]
    if marks[0] == "\t" and not any(",\t" in line or ";\t" in line for line in lines):
        mixed = all(re.search(r"(^|\t) *\d+ +[\d.]+ *(\t|$)", line) for line in lines)
        marks = ["\t", " "] if mixed else ["\t"]
    elif marks == [";", ","] and all(_decimal_commas(line.split(";")) for line in lines):
        marks = [";"]
    elif marks == [","] and all(_decimal_commas(line.split()) for line in lines):
        marks = [",", " "]
    if len(marks) > 1:
        number, line = next(entry for entry in sample if marks[0] in entry[1])
        choices = " or ".join(f"separator={mark!r}" for mark in marks)
        raise ValueError(f"line {number}: {line!r:.80} splits in several ways; pass {choices}")
    return marks[0]


def _decimal_commas(cells: list[str]) -> bool:
    """Whether commas occur only in numbers that follow two names."""
    return len(cells) > 2 and all(
        i > 1 and is_number(cell.strip()) for i, cell in enumerate(cells) if "," in cell
    )
