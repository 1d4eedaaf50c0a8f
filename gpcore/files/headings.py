"""What people call the columns of an edge table."""

import re
from collections.abc import Sequence

_NOUN = "(?:node|vertex|id|name|label|station|stop|index)*"
_PAIRS = [
    re.compile(rf"{_NOUN}(?:({first})|{second}){_NOUN}")
    for first, second in [
        ("source|src|from|origin", "target|tgt|dst|dest|destination|to"),
        ("start", "end"),
    ]
] + [re.compile("(?:node|vertex|id)+(?:([1au])|[2bv])(?:id)?")]
WEIGHTS = {"weight", "weights", "cost", "distance", "length", "value", "count", "similarity"}
# The headings of row numbers, as pandas and R write them.
INDEXES = {"", "unnamed0", "index"}


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def end_columns(cells: Sequence[str]) -> list[int]:
    """The columns headed like source and target, or none if that is not clear."""
    words = [plain(cell) for cell in cells]
    for pair in _PAIRS:
        found = [(not m[1], i) for i, word in enumerate(words) if (m := pair.fullmatch(word))]
        if sorted(is_target for is_target, _ in found) == [False, True]:
            return [i for _, i in sorted(found)]
    return []


def column_named(name: str, headings: Sequence[str]) -> int | None:
    exact = [i for i, heading in enumerate(headings) if heading == name]
    found = exact or [i for i, heading in enumerate(headings) if plain(heading) == plain(name)]
    return found[0] if len(found) == 1 else None
