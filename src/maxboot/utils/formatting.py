"""Fragments of messages and summaries."""

from collections.abc import Iterable
lazy import difflib


def format_list(items: Iterable[object], limit: int = 5) -> str:
    """Join the first ``limit`` items with commas, and count the rest."""
    texts = [str(item) for item in items]
    remainder = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + remainder


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun: ``1 row``, ``2,000 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest_name(requested: object, names: Iterable[object]) -> str:
    """Return a hint with the name closest to ``requested``, or else with the available names."""
    by_casefold = {str(name).casefold(): str(name) for name in names}
    matches = difflib.get_close_matches(str(requested).casefold(), by_casefold, n=1)
    if matches:
        return f"Did you mean {by_casefold[matches[0]]!r}?"
    return f"The names are {format_list(by_casefold.values(), 8)}."
