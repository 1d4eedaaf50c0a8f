"""The record that a check leaves behind, and how it reads in a chapter and on the claims page."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .markup import rich

Verdict = Literal["holds", "roughly", "fails"]

METADATA_KEY = "gpbook_claim"
VERDICTS = {"holds": "holds", "roughly": "holds roughly", "fails": "does not hold"}


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict on a claim that has several checks: one counterexample refutes it."""
    return max(verdicts, key=list(VERDICTS).index)


def badge(verdict: Verdict) -> str:
    """Return a verdict as a coloured label."""
    return f'<b class="gp-verdict gp-{verdict}">{VERDICTS[verdict]}</b>'


@dataclass(frozen=True)
class Claim:
    """The outcome of one check. For arrays, the numbers are those of the tightest element."""

    name: str
    claim: str
    source: str
    why: str
    verdict: Verdict
    relation: str
    measured: float
    expected: float
    tolerance: float
    size: int
    statistical: int

    def numbers(self) -> str:
        """Say what was measured, what was expected and what difference was allowed."""
        digits = 4
        while digits < 7 and 0 < self.tolerance < abs(self.expected) * 10.0 ** (2 - digits):
            digits += 1
        text = (
            f"measured {self.measured:.{digits}g}, "
            f"expected {self.relation}{self.expected:.{digits}g}, tolerance {self.tolerance:.2g}"
        )
        return text if self.size == 1 else f"{text} (tightest of {self.size:,})"

    def as_line(self) -> str:
        """Return one line of HTML for a chapter, which unfolds to show the numbers."""
        verdict = "" if self.verdict == "holds" else f" The source's claim {self._badge()}."
        return (
            f'<details class="gp-check" id="check-{self.name}">'
            f'<summary><span class="gp-tick">✓</span> {rich(self.claim)}{verdict}</summary>'
            f"<div>{self._evidence()} <code>{self.name}</code></div></details>"
        )

    def as_row(self, page: str) -> str:
        """Return a list item for the claims page, with a link to the check on ``page``."""
        return (
            f'<li class="gp-claim"><div>{self._badge()} {rich(self.claim)}</div>'
            f'<div class="gp-evidence">{self._evidence()} {self.as_link(page)}</div></li>'
        )

    def as_link(self, page: str) -> str:
        """Return the name, as a link to the check on ``page``."""
        return f'<a href="{html.escape(page)}#check-{self.name}">{self.name}</a>'

    def _badge(self) -> str:
        return badge(self.verdict)

    def _evidence(self) -> str:
        return (
            f"Source: {rich(self.source)}; {self.numbers()}.<br>"
            f"Why this tolerance: {rich(self.why.rstrip('.'))}."
        )
