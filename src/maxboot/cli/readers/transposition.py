"""Tables with one row for each variable, such as genes by samples."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from maxboot.cli.options import Source, split_names
from maxboot.cli.readers.cells import get_pattern, to_label
from maxboot.cli.readers.roles import Role, assign_roles, is_text
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Floats, Mask

MIN_SCALE_RATIO = 8

_ANNOTATION_NAME = (
    r"(?i)(gene|transcript|tx|exon|probe|feature|chrom(osome)?|chr|effective)?[\W_]?"
    r"(start|end|stop|length|width|strand|position|id|name|symbol|number)?|entrez.*|gc|.*[\W_]id"
    r"|description"
)
_STATISTIC_NAME = (
    r"(?i)log2?[\W_]?fc|(log2?[\W_]?)?fold[\W_]?change|aveexpr|logcpm|basemean|lfcse|fdr"
    r"|(adj\W?)?[pq][\W_]?(val(ue)?|adj)"
)


def transpose_table(table: Table, source: Source) -> tuple[Table, Source]:
    """Make each row a column, and remove from ``source`` the options that this step consumes."""
    lowercase = table.names.str.lower()
    is_dropped, is_kept = (
        lowercase.isin([name.lower() for name in split_names(option, table.names)])
        for option in (source.drop, source.keep)
    )
    is_annotation = np.array(table.names.str.fullmatch(_ANNOTATION_NAME))
    roles = assign_roles(table)
    is_annotation[0] |= roles.get(0) == Role.IDENTIFIER
    for index in roles:
        is_annotation[index] |= roles[index] == Role.NESTED or is_text(table.get_column(index))
    is_annotation &= ~is_kept
    names = [f"x{row}" for row in range(len(table.index))]
    if is_annotation[0]:
        names = [to_label(name) for name in table.cells.iloc[:, 0].astype(object).fillna("")]
        counts = Counter(names)  # Several probes often share a gene's name.
        names = [
            name
            if name and counts[name] == 1
            else f"{name} ({table.origin.row_noun} {row})".strip()
            for name, row in zip(names, table.index, strict=True)
        ]
    notes = list(table.notes)
    if is_annotation[1:].any():
        annotations = format_list(table.names[1:][is_annotation[1:]], 10)
        notes.append(f"Excluded as annotations before transposing: {annotations}.")
    is_sample = ~is_annotation & ~is_dropped
    if not is_sample.any():
        raise InputError("There is no numeric column to transpose.")
    table = table.select(slice(None), is_sample)
    if (is_suspect := _find_suspect_columns(table, is_kept[is_sample])).any():
        raise InputError(
            f"The columns {format_list(table.names[is_suspect], 10)} differ in name, scale or type "
            "from the other columns, as annotations would.",
            hint="Exclude such a column with --drop, or pass --keep if it is a sample.",
        )
    origin = replace(table.origin, row_noun="sample", is_typed=False, index_names=())
    cells = (
        table.cells.astype(object)
        if table.cells.dtypes.nunique() > 1 and not table.is_numeric.all()
        else table.cells
    )
    table = Table(cells.T, table.values.T, table.kinds.T, origin, notes).set_names(names)
    drop, keep = (
        [name for name in split_names(option, names) if name.lower() not in lowercase]
        for option in (source.drop, source.keep)
    )
    return table, replace(source, drop=drop, keep=keep)


def _find_suspect_columns(table: Table, is_kept: Mask) -> Mask:
    """Find test statistics by name, and atypical columns outside the regularly named samples."""
    is_suspect = np.array(table.names.str.fullmatch(_STATISTIC_NAME))
    is_atypical = _find_atypical_columns(table.values) | is_suspect
    is_irregular = ~table.names.map(get_pattern).duplicated(keep=False)
    if 3 * is_irregular.sum() > 2 * len(is_irregular):  # The samples' names have no pattern.
        is_irregular[:] = False
    for order in slice(None), slice(None, None, -1):
        at_side = np.logical_and.accumulate((is_atypical | is_irregular)[order])
        is_seed = at_side & (is_atypical & ~is_kept)[order]
        is_suspect[order] |= np.logical_or.accumulate(is_seed[::-1])[::-1]
    return np.asarray(is_suspect & ~is_kept)


@np.errstate(all="ignore")
def _find_atypical_columns(values: Floats) -> Mask:
    """Find the columns that differ from most in scale, or in being integers."""
    values = values[:: len(values) // 2000 + 1]
    is_atypical = np.zeros(values.shape[1], bool)
    if len(values) < 10 or values.shape[1] < 3:
        return is_atypical
    log_scales = pd.DataFrame(np.log(abs(values))).replace([np.inf, -np.inf], np.nan).mean()
    deviations = (log_scales - log_scales.median()).abs()
    is_atypical |= deviations > max(np.log(MIN_SCALE_RATIO), 8 * deviations.median())
    fraction = (values % 1 > 0).mean(axis=0)
    is_atypical |= (fraction == 0) & (np.median(fraction) > 0.5) & log_scales.notna()
    is_atypical |= (fraction > 0.5) & (np.median(fraction) == 0)
    return np.asarray(is_atypical)
