"""Excel and OpenDocument workbooks. Cells keep their types."""

from dataclasses import replace

import pandas as pd
from python_calamine import CalamineError, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from maxboot.cli.options import Source
from maxboot.cli.readers.cells import MISSING, is_number, to_label
from maxboot.cli.readers.columns import Origin
from maxboot.cli.readers.layout import SAMPLE_COLUMNS, SAMPLE_LINES, find_layout
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list, suggest_name

type Cells = list[list[object]]


def read_workbook(source: Source) -> Table:
    try:
        name, cells, sheet_count = _select_sheet(source)
    except CalamineError as error:
        raise ValueError(error) from None
    offset = max((source.header_line or 0) - 1, 0)
    sample = enumerate(cells[offset : offset + SAMPLE_LINES], offset + 1)
    rows = {line: ["" if x is None else to_label(x) for x in row] for line, row in sample}
    layout = find_layout({line: row for line, row in rows.items() if any(row)}, source)
    frame = pd.DataFrame(
        cells[layout.first_line - 1 :], columns=range(len(layout.names)), dtype=object
    )
    frame = frame.set_axis(frame.index + layout.first_line).dropna(how="all")
    frame = frame.mask(frame.isin(MISSING)).infer_objects()
    table = Table.from_frame(frame, Origin(source.file), source.decimal)
    notes = [f"Read the sheet {name!r}."] if sheet_count > 1 else []
    return replace(table, notes=notes + layout.notes).set_names(layout.names)


def _select_sheet(source: Source) -> tuple[str, Cells, int]:
    """Return the name and cells of the selected worksheet, and the number of worksheets."""
    with load_workbook(source.file) as workbook:
        sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if source.sheet is not None:
            names = [each.name for each in sheets if each.name.lower() == source.sheet.lower()]
        if not names:
            hint = suggest_name(source.sheet, workbook.sheet_names)
            raise InputError(f"No sheet is named {source.sheet!r}.", hint=hint)
        contents = {}
        for name in names:
            has_merges = source.file.suffix.lower() != ".ods"
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            cells: Cells = [
                [x.value if isinstance(x, CellError) else x for x in row] for row in rows
            ]
            # A merged label belongs to each observation that it spans.
            for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
                for row in cells[top : bottom + 1]:
                    stop = min(right + 1 if source.transpose and left else left + 1, len(row))
                    row[left:stop] = cells[top][left : left + 1] * (stop - left)
            contents[name] = cells
    names = [name for name in contents if _has_table(contents[name])] or names[:1]
    if len(names) > 1:
        hint = "Select one with --sheet."
        raise InputError(f"Several sheets hold data: {format_list(names)}.", hint=hint)
    return names[0], contents[names[0]], len(sheets)


def _has_table(cells: Cells) -> bool:
    rows = (row[:SAMPLE_COLUMNS] for row in cells[:SAMPLE_LINES])
    return sum(any(is_number(str(cell)) for cell in row) for row in rows) > 3
