"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

import gzip
import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from maxboot import InputError
from maxboot.cli.options import Source
from maxboot.cli.readers import read_dataset

CLEAN = pd.DataFrame(
    np.random.default_rng(0).normal(size=(12, 3)).round(2) * [1, 1, 4096],
    columns=["größe", "dose", "mass"],
).round(2)
CSV = CLEAN.to_csv(index=False)
HEADER, *LINES = CSV.splitlines(keepends=True)
BODY = "".join(LINES)
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",")
GROUPED = CLEAN.map("{:,.2f}".format).to_csv(index=False, sep=";")


def read_matrix(dataset):
    return dataset.select_complete_rows(dataset.read_measurements())[0]


def assert_clean(dataset):
    table = read_matrix(dataset)
    assert list(table.columns) == list(CLEAN.columns)
    np.testing.assert_allclose(table, CLEAN, rtol=1e-14)


def add_row_names(header, separator=","):
    lines = (f'"{row}",{line}' for row, line in enumerate(LINES, 7))
    return (header + "".join(lines)).replace(",", separator)


FORMS = {
    "clean": CSV,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "spaces": CLEAN.to_string(index=False),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": GROUPED,
    "thousands points": GROUPED.translate(str.maketrans(",.", ".,")),
    "thousands spaces": GROUPED.translate(str.maketrans(",.", "\xa0,")),
    "minus signs": CSV.replace("-", "\N{MINUS SIGN}"),
    "accountants' negatives": re.sub(r"-([\d.]+)", r"(\1)", CSV),
    "currency": CLEAN.assign(mass=CLEAN["mass"].map("{} €".format)).to_csv(index=False),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "decomposed accents": CSV.replace("ö", "o\N{COMBINING DIAERESIS}"),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "title": "Trial 7, second run\n" + CSV,
    "padded title": "Trial 7,,\n,,\n" + CSV,
    "export details": "Exported,2024-03-01\nRows,12\nBy,the scale\n\n" + CSV,
    "comments": "# made by a script\n# do not edit\n" + CSV,
    "separator line": "sep=;\n" + EUROPEAN,
    "units": HEADER + "cm,,kg\n" + BODY,
    "distinct units": HEADER + "mg,mg/L,kg\n" + BODY,
    "only dashes for units": HEADER + "-,-,-\n" + BODY,
    "dashes for units": HEADER + ",-,-\n" + BODY,
    "group headings": "body,body,load\n" + CSV,
    "empty rows": HEADER + "\n" + LINES[0] + ",,\n  \n" + "".join(LINES[1:]) + ",,\n\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators in the data": HEADER + BODY.replace("\n", ",\n"),
    "stray spaces": CSV.replace(",", " , "),
    "quoted": CLEAN.to_csv(index=False, quoting=1),
    "R's write.csv": add_row_names('"",' + HEADER),
    "R's write.table": add_row_names(HEADER, " "),
    "pandas' index": CLEAN.to_csv(),
    "unlabeled totals": CSV + ",".join(CLEAN.sum().round(2).astype(str)),
    "labeled means": add_row_names("id," + HEADER) + "Mean,1,2,3\n",
    "footnote": CSV + "\nSource: our own scales\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_read_dataset_gives_clean_numbers(read_file, form):
    assert_clean(read_file(FORMS[form]))


def test_read_text_prefers_utf_8_to_windows_1252(read_file):
    lines = (f"S{i:02},2024-01-{i + 1:02},drug,\N{MINUS SIGN}{i}.5\n" for i in range(20))
    table = read_matrix(read_file("id,day,arm,größe\n" + "".join(lines)))
    assert table["größe"].tolist() == [-i - 0.5 for i in range(20)]


def test_read_dataset_reads_other_formats(read_file, tmp_path, monkeypatch):
    assert_clean(read_file(gzip.compress(CSV.encode()), "data.csv.gz"))
    assert_clean(read_file(FORMS["tabs"], "DATA.TXT"))
    assert_clean(read_file(CLEAN.rename(index=str).to_parquet(), "data.parquet"))
    np.save(tmp_path / "data.npy", CLEAN)
    np.testing.assert_array_equal(read_matrix(read_file(None, "data.npy")), CLEAN)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["utf-16"])))
    assert_clean(read_dataset(Source(Path("-"))))


def test_read_workbook_selects_sheet(read_file, tmp_path):
    with pd.ExcelWriter(tmp_path / "one.xlsx") as book:
        pd.DataFrame({"Notes": ["weighed twice"]}).to_excel(book, sheet_name="Notes")
        CLEAN.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    assert_clean(read_file(None, "one.xlsx"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        (2 * CLEAN).to_excel(book, sheet_name="Pilot")
        CLEAN.to_excel(book, sheet_name="Main")
    with pytest.raises(InputError, match=r"Pilot, Main. Select one with --sheet"):
        read_file(None, "two.xlsx")
    assert_clean(read_file(None, "two.xlsx", sheet="main"))


def test_read_dataset_reports_skipped_lines(read_file):
    assert "line 1" in read_file(FORMS["title"]).notes[0]
    assert "line 14" in read_file(FORMS["labeled means"]).notes[0]
    dataset = read_file(BODY)
    np.testing.assert_allclose(read_matrix(dataset), CLEAN)
    assert "no header" in dataset.notes[0]


def test_read_delimited_reads_single_column(read_file):
    for text in (
        CLEAN["dose"].to_csv(index=False),
        CLEAN["dose"].to_csv(index=False, sep=";", decimal=","),
    ):
        np.testing.assert_allclose(read_matrix(read_file(text))["dose"], CLEAN["dose"])
    with pytest.raises(InputError, match="missing cell, first in line 4"):
        read_matrix(read_file("flow rate\n1.5\n2\nNA\n4.5\n\n"))


def test_read_delimited_reports_empty_cells_of_single_column(read_file):
    assert read_file("flow\n1.5\n\n4.5\n\n").notes == ["Skipped as empty: line 3."]
    with pytest.raises(InputError, match="missing cell, first in line 3"):
        read_matrix(read_file('flow\n1.5\n""\n4.5\n'))


def test_find_layout_accepts_numeric_header(read_file):
    spectra = pd.DataFrame(np.tile(CLEAN, 3), columns=range(400, 409))
    for title in "", "Absorbance\n":
        assert list(read_file(title + spectra.to_csv(index=False)).names) == list(map(str, spectra))
    years = "country,2001,2002\n" + "".join(f"{name},1.5,{j}\n" for j, name in enumerate("abcdef"))
    with pytest.raises(InputError, match="--header-line 1"):
        read_file(years)
    assert list(read_file(years, header_line=1).names) == ["country", "2001", "2002"]
    assert len(read_file(years, header_line=0).table.index) == 7


@pytest.mark.parametrize(
    "spelling", ["", "NA", "n/a", "NaN", "NULL", "#N/A", ".", "-", "?", "None"]
)
def test_select_complete_rows_handles_missing_spellings(read_file, spelling):
    text = CSV + f"1,{spelling},2\n"
    with pytest.raises(InputError, match=r"line 14 \(data row 13\), column 'dose'.*--omit-missing"):
        read_matrix(read_file(text))
    dataset = read_file(text, omit_missing=True)
    assert_clean(dataset)
    assert dataset.notes == ["Omitted 1 row with missing cells: line 14."]


@pytest.mark.parametrize("row", [0, 5, 11])
@pytest.mark.parametrize("cell", ["<0.1", "#DIV/0!", "1.2.3", "5%", '"1,5"', "inf"])
def test_read_measurements_reports_invalid_cell(read_file, row, cell):
    lines = [*LINES[:row], f"1,{cell},2\n", *LINES[row + 1 :]]
    with pytest.raises(InputError, match=rf"line {row + 2} .*column 'dose'"):
        read_matrix(read_file(HEADER + "".join(lines)))


def test_read_measurements_rejects_ambiguous_comma(read_file):
    text = "a;b\n" + "1,250;7\n2,500;9\n" * 3
    with pytest.raises(InputError, match=r"'1,250' in line 2.*thousands comma"):
        read_matrix(read_file(text))
    assert read_matrix(read_file(text, decimal=","))["a"].iloc[0] == 1.25
    assert read_matrix(read_file(text, decimal="."))["a"].iloc[0] == 1250


def test_read_delimited_rejects_ambiguous_point(read_file):
    text = "a;b\n" + "1.250;7\n900;9\n" * 3
    with pytest.raises(InputError, match=r"'1\.250' may have a decimal"):
        read_file(text)
    assert read_matrix(read_file(text, decimal=","))["a"].iloc[0] == 1250


def test_transpose_table_disambiguates_names(read_file):
    dataset = read_file("gene,s1,s2\nA,1.5,2\nB,3,4.5\nA,5,6\n", transpose=True)
    assert list(dataset.names) == ["A (line 2)", "B", "A (line 4)"]


def format_dates(dates, spelling):
    return pd.DataFrame({"day": dates.strftime(spelling), "y": 1.5}).to_csv(index=False)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y",
     "%d-%b-%y", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"],
)  # fmt: skip
def test_read_coordinates_parses_dates(read_file, spelling):
    dates = pd.date_range("2024-01-02", periods=20)
    assert list(read_file(format_dates(dates, spelling)).read_coordinates("day", "--x")) == list(
        dates
    )


def test_read_coordinates_rejects_ambiguous_dates(read_file):
    months = pd.date_range("2024-01-01", periods=12, freq="MS")
    with pytest.raises(InputError, match=r"day or the month first.*--date-format"):
        read_file(format_dates(months, "%d/%m/%Y")).read_coordinates("day", "--x")
    dataset = read_file(format_dates(months, "%d/%m/%Y"), date_format="%d/%m/%Y")
    assert list(dataset.read_coordinates("day", "--x")) == list(months)


def test_find_name_ignores_case_and_spacing(read_file):
    dataset = read_file(CSV.replace("dose", " Dose  mg "))
    assert dataset.find_name("dose MG", "--target") == "Dose mg"
    with pytest.raises(InputError, match="Did you mean 'mass'"):
        dataset.find_name("mas", "--target")


def test_read_measurements_excludes_identifiers_text_and_dates(read_file):
    extra = {
        "patientID": np.arange(12) // 2 + 700,
        "n": range(1, 13),
        "barcode": [f"A{j}" for j in range(12)],
        "site": ["north", "None"] * 6,
        "seen": "2024-05-01",
        "unused": np.nan,
    }
    text = CLEAN.assign(**extra).to_csv(index=False)
    dataset = read_file(text)
    assert_clean(dataset)
    assert dataset.excluded.keys() == extra.keys()
    assert list(read_matrix(read_file(text, only=["n,Mass"]))) == ["n", "mass"]
    assert list(read_matrix(read_file(text, drop=["dose", "mass"]))) == ["größe"]


def test_read_predictors_encodes_factors(read_file):
    text = CLEAN.assign(site=["b", "c ", "a"] * 4, batch=[10, 2] * 6).to_csv(index=False)
    table = read_file(text).read_predictors(["batch"])
    assert list(table)[3:] == ["site=b", "site=c", "batch=10"]
    assert table.iloc[:3, 3:].to_numpy().tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_transpose_table_gives_clean_numbers(read_file, style):
    genes = CLEAN.rename(index="s{}".format).T.rename_axis("gene")
    assert_clean(read_file(genes.to_csv(**style), transpose=True))
    assert_clean(read_file(genes.assign(about=["x y", "z", "w"]).to_csv(**style), transpose=True))
    labels = style.get("sep", ",").join(["arm", *["drug", "none"] * 6])
    dataset = read_file(genes.to_csv(**style).replace("\n", f"\n{labels}\n", 1), transpose=True)
    assert list(dataset.read_labels("arm", "--by")[:2]) == ["drug", "none"]
    assert_clean(dataset)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (None, "absent.csv", "No such file"),
        ("", "a.csv", "empty"),
        (HEADER, "a.csv", "no rows"),
        (CSV + "1,2,3,4\n", "a.csv", "Line 14 has more cells"),
        (CSV + BODY * 9 + "1,2,3,4\n", "a.csv", "Line 122 has more cells"),
        (CSV + '1,"2,3\n', "a.csv", "quotation mark"),
        (bytes(range(256)), "a.csv", "not text"),
        (gzip.compress(CSV.encode())[:50], "a.csv.gz", "can't be read"),
        (CSV, "a.xlsx", "can't be read"),
        (CSV, "a.parquet", "can't be read"),
        (CSV, "a.npy", "can't be read"),
    ],
    ids=range(11),
)
def test_read_dataset_rejects_unreadable_file(read_file, content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_file(content, name)


@pytest.mark.parametrize("spelling", ["{} kr", "CHF {}", "R${}", "{}%", "{}\xa0zł"])
def test_read_measurements_strips_currency(read_file, spelling):
    assert_clean(read_file(CLEAN.map(spelling.format).to_csv(index=False)))


def test_read_measurements_reads_accounting_format(read_file):
    text = 'a,b\n $- ,1\n"$1,200.50",2\n$(3.25),3\n($4.00),5\n $ -   ,4\n'
    assert read_matrix(read_file(text))["a"].tolist() == [0, 1200.5, -3.25, -4, 0]


@pytest.mark.parametrize("row", ["<0.05,<0.05,101.2", "BLQ,LOD,101.2", "<1,<2,<3", "#REF!,#REF!,x"])
def test_find_layout_does_not_skip_invalid_first_row(read_file, row):
    with pytest.raises(InputError, match=r"in line 2 .* is not a number"):
        read_matrix(read_file(f"{HEADER}{row}\n{BODY}"))


def test_find_layout_does_not_skip_labeled_row_of_words(read_file):
    lines = (f"S{row},{line}" for row, line in enumerate(["BLQ,BLQ,BLQ\n", *LINES]))
    with pytest.raises(InputError, match=r"'BLQ' in line 2"):
        read_matrix(read_file("id," + HEADER + "".join(lines)))


def test_read_delimited_states_assumed_decimal_mark(read_file):
    dataset = read_file("Menge\tn\n" + "5.402\t3\n6.120\t8\n7.001\t2\n")
    assert read_matrix(dataset)["Menge"].iloc[0] == 5.402
    assert dataset.notes == ["Assumed the decimal mark '.' for 5.402; see --decimal."]
    dataset = read_file("Menge\tn\n" + "5.402\t3,5\n6.120\t8\n7.001\t2\n")
    assert read_matrix(dataset)["Menge"].iloc[0] == 5402
    assert "decimal mark ','" in dataset.notes[0]


def test_read_text_uses_encoding_option(read_file):
    content = CSV.replace("größe", "体重").encode("shift_jis")
    assert read_file(content, encoding="shift_jis").names[0] == "体重"
    with pytest.raises(InputError, match="utf-8"):
        read_file(content, encoding="utf-8")


def test_read_text_extracts_zip_archive(read_file, tmp_path):
    CLEAN.to_csv(tmp_path / "data.csv.zip", index=False)
    assert_clean(read_file(None, "data.csv.zip"))
    with pytest.raises(InputError, match="can't be read"):
        read_file(CSV, "broken.csv.zip")


def test_read_measurements_rejects_only_used_duplicates(read_file):
    text = CLEAN.assign(p=1.5, q=2.5).rename(columns={"q": "p"}).to_csv(index=False)
    assert_clean(read_file(text, only=list(CLEAN)))
    assert_clean(read_file(text, drop=["p"]))
    with pytest.raises(InputError, match="several columns are named p"):
        read_matrix(read_file(text))
