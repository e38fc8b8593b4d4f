"""The library's errors and notes, with keywords spelled as command-line options."""

import re
from collections.abc import Collection

from maxboot.utils.errors import InputError

_OMIT_MISSING = re.compile(r"""`?nan_policy=["']omit["']`?""")
_KEYWORD = re.compile(
    r"""(?<![\w'"/-])`?(?P<keyword>[a-z_]+)(?:=(?P<value>"[^"]*"|'[^']*'|True|None|\d+))?(?!\w)`?"""
)


def format_error(error: InputError, option_names: Collection[str]) -> str:
    """Return the option at fault, the cause, and on a new line the hint."""
    message, parameter = error.message, error.parameter or ""
    if parameter in option_names or parameter.startswith("--"):
        option = "--" + parameter.removeprefix("--").replace("_", "-")
        subject, _, predicate = message.partition(" ")
        message = f"{option} {predicate}" if subject == parameter else f"{option}: {message}"
    return f"{message}\n{translate_keywords(error.hint, option_names)}" if error.hint else message


def translate_keywords(text: str, option_names: Collection[str]) -> str:
    """Replace Python syntax such as ``bootstrap="wild"`` with ``--bootstrap wild``."""

    def translate_match(match: re.Match[str]) -> str:
        keyword, value = match["keyword"], match["value"]
        if keyword not in option_names or (value is None and "_" not in keyword):
            return match[0]
        value = "" if value in (None, "True") else " " + value.strip("\"'").replace("None", "none")
        return f"--{keyword.replace('_', '-')}{value}"

    return _KEYWORD.sub(translate_match, _OMIT_MISSING.sub("--omit-missing", text))
