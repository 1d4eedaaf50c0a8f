"""Values that come with names, as a mapping or a pandas object does."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from gpcore._arguments import Indices

Names = Sequence[Hashable]


def split_names(values: Any) -> tuple[Names | None, Any]:
    if isinstance(values, Mapping):
        return tuple(values), list(values.values())
    if hasattr(values, "iloc"):
        return tuple(values.index), values
    return None, values


def matching_order(argument: str, given: Names, wanted: Names) -> Indices:
    """Where each wanted name stands among those given, which must be the same names."""
    if tuple(given) == tuple(wanted):
        return np.arange(len(wanted))
    places, known = {name: i for i, name in enumerate(given)}, set(wanted)
    problems = [
        *(f"names {name!r} twice" for name, count in Counter(given).items() if count > 1),
        *(f"names {name!r}, which is not an input" for name in given if name not in known),
        *(f"has no entry for {name!r}" for name in wanted if name not in places),
    ]
    if problems:
        raise ValueError(f"{argument} {problems[0]}; mend that, or pass a plain list in order")
    return np.array([places[name] for name in wanted], np.intp)


def in_order(argument: str, values: Any, wanted: Names | None) -> Any:
    """The values in the order of the inputs. Without names on either side, as they come."""
    given, plain = split_names(values)
    if wanted is None and isinstance(values, Mapping):
        wanted = range(len(values))
    if given is None or wanted is None:
        return plain
    return np.asarray(plain)[matching_order(argument, given, wanted)]
