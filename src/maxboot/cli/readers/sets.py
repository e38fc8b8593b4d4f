"""Sets of columns, from a GMT file: name, description and members on each line, between tabs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from maxboot.cli.options import Source
from maxboot.cli.readers.cells import normalize_text
from maxboot.cli.readers.delimited import read_text
from maxboot.cli.readers.files import add_path_to_errors
from maxboot.utils.errors import InputError


def read_sets(path: Path, names: Iterable[object]) -> dict[str, list[int]]:
    """Return each set's indices in ``names``. Members that are not in ``names`` are skipped."""
    indices = defaultdict(list)
    for index, name in enumerate(map(str, names)):
        # Rows that share a name were distinguished by their number when the file was transposed.
        indices[re.sub(r" \((line|row) \d+\)$", "", name)].append(index)
    sets = {}
    with add_path_to_errors(path):
        for number, line in enumerate(read_text(Source(path)).split("\n"), 1):
            name, *fields = map(normalize_text, line.split("\t"))
            if not name and not any(fields):
                continue
            if len(fields) < 2 or name in sets:
                hint = "Each line has a unique name, a description and members, between tabs."
                raise InputError(f"Line {number} is not a GMT record.", hint=hint)
            if fields[0] in indices and fields[0] not in fields[1:]:
                hint = "Insert a description, which may be empty, between the name and the members."
                message = f"Line {number} has the column {fields[0]!r} in place of a description."
                raise InputError(message, hint=hint)
            sets[name] = sorted({j for member in fields[1:] for j in indices.get(member, ())})
        if not any(sets.values()):
            hint = f"Members must be spelled like the columns, such as {next(iter(indices))!r}."
            raise InputError("No set has a member among the analyzed columns.", hint=hint)
    return sets
