"""What the user can say about a table. None means that the file must show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from gpcore._arguments import instance, integer, one_of

Weight = str | bool | None


@dataclass(frozen=True)
class Options:
    separator: str | None = None
    header: bool | int | None = None
    columns: Sequence[str | int] | None = None
    comments: bool | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        instance("separator", self.separator, (str, type(None)), '","')
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"separator must be one character, such as ',': {self.separator!r}")
        if not isinstance(self.header, bool | None):
            integer("header (True, False or a line number)", self.header, at_least=1)
        instance("comments", self.comments, (bool, type(None)), "True or False")
        if self.decimal is not None:
            one_of("decimal", self.decimal, ".", ",")
        if self.columns is not None:
            instance("columns", self.columns, (list, tuple), '("from", "to") or (0, 1)')
            if len(self.columns) not in (2, 3):
                raise ValueError("columns must give the two ends, and may add the weight")
            for column in self.columns:
                instance("each of columns", column, (str, Integral), '"from" or 0')

    def refuse(self, format: str, *allowed: str) -> None:
        for name, value in vars(self).items():
            if value is not None and name not in allowed:
                raise ValueError(f"{name} has no meaning for the format {format!r}; leave it out")


def refuse_named_weight(weight: Weight) -> None:
    if isinstance(weight, str) and weight != "weight":
        raise ValueError(f"this format has no attribute {weight!r}; pass weight=True")
