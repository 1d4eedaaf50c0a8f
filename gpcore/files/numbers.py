"""Weights, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gpcore._arguments import Array

GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}\s'’]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def number(text: str, decimal: str = ".") -> float:
    """The value, or NaN. Marks between thousands count only where they group by threes."""
    if decimal == "." and "_" not in text:
        try:
            return float(text)
        except ValueError:
            pass
    if GROUPED[decimal].fullmatch(text):
        return float(re.sub(rf"[^\d{decimal}-]", "", text).replace(",", "."))
    return number(text.replace(",", ".")) if decimal == "," and "." not in text else math.nan


def is_number(text: str) -> bool:
    return math.isfinite(number(text)) or math.isfinite(number(text, ","))


def weights_of(texts: Sequence[str], lines: Sequence[int], decimal: str = ".") -> Array:
    values = np.array([number(text, decimal) for text in texts], float)
    if (bad := np.flatnonzero(~((values >= 0) & np.isfinite(values)))).size:
        text = texts[bad[0]]
        fault = "negative" if values[bad[0]] < 0 else f"not a number such as 1{decimal}5"
        problem = f"{text!r:.40} is {fault}" if text else "is missing"
        raise ValueError(
            f"line {lines[bad[0]]}: the weight {problem}; mend it, or leave weight out"
        )
    return values


def decimal_mark(texts: Sequence[str], lines: Sequence[int], separator: str) -> str:
    """The mark that the first telling value shows. 1,234 tells nothing."""
    # Semicolons come from places where a point may separate thousands.
    if separator != ";" and not any("," in text for text in texts):
        return "."
    doubt = None
    for text, line in zip(texts, lines, strict=True):
        point, comma = number(text), number(text, ",")
        if math.isnan(point) != math.isnan(comma):
            return "," if math.isnan(point) else "."
        if doubt is None and point != comma and not math.isnan(point):
            doubt = f"line {line}: {text!r} may be {point:g} or {comma:g}"
    if doubt:
        raise ValueError(f"{doubt}; pass decimal='.' or decimal=','")
    return "."
