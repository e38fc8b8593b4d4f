"""Why a column has no estimate."""

from dataclasses import dataclass
from enum import StrEnum


class ExclusionReason(StrEnum):
    """Reasons that several methods share. A method defines a ``StrEnum`` for its other ones."""

    CONSTANT = "it does not vary"
    ALL_MISSING = "every value is missing"


@dataclass(frozen=True)
class Exclusion:
    """Code compares ``reason``; users see the string.

    ``detail`` continues the reason's text. ``hint`` is shown if no column can be analyzed.
    """

    reason: StrEnum
    detail: str = ""
    hint: str | None = None

    def __str__(self) -> str:
        return f"{self.reason} {self.detail}".rstrip()
