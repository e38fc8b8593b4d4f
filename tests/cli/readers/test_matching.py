"""Sample sheets and paired samples are matched by identifier."""

import csv

import numpy as np
import pandas as pd
import pytest

import maxboot as mb


@pytest.fixture
def split_study(study, tmp_path):
    """The study as a genes-by-samples file, and a sample sheet in another order."""
    study.set_index("id")[list("abcde")].T.rename_axis("gene").to_csv(
        tmp_path / "genes.tsv", sep="\t"
    )
    sheet = study[["arm", "y", "id"]].rename(columns={"id": "Barcode"}).iloc[::-1]
    sheet.reset_index(drop=True).to_csv(tmp_path / "sheet.csv")
    return sheet


@pytest.mark.parametrize("line", ["means {} --by arm", "screen {} --target y"])
def test_join_sample_sheet_equals_single_file(compute_table, study, split_study, line):
    expected = compute_table(line.format("study.csv --only a,b,c,d,e"))
    study.drop(columns=["arm", "y"]).to_csv("wide.csv")
    for source in "genes.tsv --transpose", "wide.csv":
        table = compute_table(line.format(source), "--samples=sheet.csv")
        pd.testing.assert_frame_equal(table, expected)


def test_join_sample_sheet_names_unmatched_samples(run_command, split_study):
    split_study.replace({"S07": "S700"}).to_csv("sheet.csv", index=False)
    line = "means genes.tsv --transpose --samples sheet.csv --by arm"
    assert "1 sample with no row in sheet.csv: S07" in run_command(line, status=2).err
    printed = run_command(line, "--omit-missing").out
    assert "Omitted 1 sample with no row in sheet.csv: S07" in printed
    assert "not in the data: S700" in printed
    assert "control (44 rows)" in printed


def test_join_sample_sheet_rejects_invalid_sheet(run_command, split_study):
    line = "means genes.tsv --transpose --samples sheet.csv --by arm"
    assert "is an input file" in run_command(line, "--out=sheet.csv", status=2).err
    pd.concat([split_study, split_study.iloc[:1]]).to_csv("sheet.csv", index=False)
    assert "several rows for Barcode S89" in run_command(line, status=2).err
    split_study.drop(columns="Barcode").to_csv("sheet.csv", index=False)
    assert "share no sample identifiers" in run_command(line, status=2).err


@pytest.mark.parametrize("prefix", ["p", "post"])
def test_read_groups_pairs_transposed_samples_by_name(compute_table, prefix):
    rng = np.random.default_rng(0)
    before = pd.DataFrame(rng.normal(0, 9, size=(20, 15))).rename(index="g{}".format)
    after = before + rng.normal(1, 0.3, size=before.shape)
    before.add_prefix("p").to_csv("before.csv")
    after.add_prefix(prefix).iloc[:, ::-1].to_csv("after.csv")
    table = compute_table("means after.csv before.csv --transpose --paired")
    assert (table["p_adjusted"] <= 0.05).sum() == 20


def test_read_groups_prefers_identifier_to_row_names(compute_table, study):
    study.assign(a=study["a"] + study["b"]).iloc[::-1].reset_index(drop=True).to_csv("after.csv")
    study.to_csv("before.csv")
    table = compute_table("means after.csv before.csv --paired --only a")
    np.testing.assert_allclose(table["std_error"], mb.means(study[["b"]], rng=0).std_error)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_join_sample_sheet_reads_text_columns_with_row_numbers(run_command, split_study, quoting):
    split_study.drop(columns="y").reset_index(drop=True).to_csv("sheet.csv", quoting=quoting)
    printed = run_command("means genes.tsv --transpose --samples sheet.csv --by arm").out
    assert "by its column Barcode" in printed


@pytest.mark.parametrize(("name", "last_key"), [("id", 1), ("id", 999), ("code", 1)])
def test_join_sample_sheet_rejects_conflicting_keys(run_command, study, name, last_key):
    study[["a", "b"]].assign(patient=range(1, 91)).to_csv("data.csv", index=False)
    keys = [*range(90, 1, -1), last_key]
    sheet = pd.DataFrame({"no": range(1, 91), name: keys, "arm": study["arm"].array[::-1]})
    sheet.to_csv("sheet.csv", index=False)
    line = "means data.csv --samples sheet.csv --by arm --omit-missing"
    assert f"--sample-key 'patient={name}'" in run_command(line, status=2).err
    for key in name, f"patient={name}":
        run_command(line, "--sample-key", key, "--out=result.csv")
        assert pd.read_csv("result.csv")["estimate"][1] > 1
    sheet.rename(columns={name: "patient"}).to_csv("sheet.csv", index=False)
    assert "by its column patient" in run_command(line).out


def test_read_dataset_rejects_sample_key_without_sheet(run_command, study):
    assert "requires --samples" in run_command("means study.csv --sample-key id", status=2).err
