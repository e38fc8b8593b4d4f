"""Identifiers, numeric dates, annotations and the spelling of levels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxboot import InputError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(30, 2)).round(2), columns=["a", "b"])
SPARSE = RNG.integers(10**6, 10**7, 30)
GENES = pd.DataFrame(RNG.poisson(40, size=(50, 6)), [f"g{j}" for j in range(50)]).add_prefix("s")


def insert_column(frame, index, name, values):
    frame = frame.copy()
    frame.insert(index, name, values)
    return frame


@pytest.mark.parametrize("name", ["SEQN", "MRN", "Animal", "eid", "PTNO", "barcode"])
@pytest.mark.parametrize("index", [0, 2])
def test_assign_roles_excludes_named_identifier(read_file, name, index):
    dataset = read_file(insert_column(FRAME, index, name, SPARSE).to_csv(index=False))
    assert list(dataset.read_measurements()) == ["a", "b"]
    assert dataset.excluded == {name: "an identifier"}


@pytest.mark.parametrize(
    ("index", "values"),
    [
        (0, SPARSE),
        (0, np.sort(SPARSE) // 999),
        (0, RNG.permutation(30)),
        (1, np.arange(30) + 83732),
    ],
)
def test_assign_roles_rejects_possible_identifier(read_file, index, values):
    text = insert_column(FRAME, index, "Tier", values).to_csv(index=False)
    with pytest.raises(InputError, match="--drop 'Tier' or --keep 'Tier'"):
        read_file(text).read_measurements()
    assert "Tier" in read_file(text, keep=["tier"]).read_measurements()
    assert "Tier" not in read_file(text, drop=["tier"]).read_measurements()


@pytest.mark.parametrize(("name", "values"), [("dose", range(1, 31)), ("patient", [0, 1] * 15)])
def test_assign_roles_keeps_integer_measurement(read_file, name, values):
    text = insert_column(FRAME, 1, name, values).to_csv(index=False)
    assert list(read_file(text).read_measurements()) == ["a", name, "b"]


def test_assign_roles_keeps_count_matrix(read_file):
    counts = pd.DataFrame(np.random.default_rng(0).integers(10**4, 10**5, (12, 8))).add_prefix("g")
    assert read_file(counts.to_csv(index=False)).read_measurements().shape == (12, 8)


DAYS = pd.date_range("2024-01-20", periods=30)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("seen", DAYS.strftime("%Y%m%d")),
        ("visit_date", (DAYS - pd.Timestamp("1899-12-30")).days),
        ("timestamp", (DAYS - pd.Timestamp("1970-01-01")).days * 86400),
    ],
)
def test_read_coordinates_decodes_numeric_dates(read_file, name, values):
    text = FRAME.assign(**{name: values}).to_csv(index=False)
    assert list(read_file(text).read_coordinates(name, "--x")) == list(DAYS)
    assert list(read_file(text).read_measurements()) == ["a", "b"]
    assert read_file(text, keep=[name]).read_coordinates(name, "--x").dtype == float


@pytest.mark.parametrize("names", [["Entrez_Gene_Id"], ["Start", "End", "Length"]])
def test_transpose_table_excludes_named_annotations(read_file, names):
    annotations = pd.DataFrame({name: np.arange(50) + 20 for name in names}, GENES.index)
    dataset = read_file(pd.concat([annotations, GENES], axis=1).to_csv(), transpose=True)
    np.testing.assert_array_equal(dataset.read_measurements(), GENES.T)
    assert names[-1] in dataset.notes[0]


def test_transpose_table_keeps_samples_with_annotation_suffix(read_file):
    text = GENES.set_axis(["a_pos", "b_pos", "a_start", "a_end", "x", "y"], axis=1).to_csv()
    np.testing.assert_array_equal(read_file(text, transpose=True).read_measurements(), GENES.T)


@pytest.mark.parametrize("values", [np.arange(50) * 91 + 900, np.linspace(30.1, 50.3, 50)])
def test_transpose_table_rejects_atypical_column(read_file, values):
    text = insert_column(GENES, 0, "Laenge", values).to_csv()
    with pytest.raises(InputError, match=r"Laenge differ.*--drop"):
        read_file(text, transpose=True)
    assert read_file(text, transpose=True, keep=["Laenge"]).read_measurements().shape == (7, 50)
    dataset = read_file(text, transpose=True, drop=["Laenge,g0"])
    np.testing.assert_array_equal(dataset.read_measurements(), GENES.T.iloc[:, 1:])


@pytest.mark.parametrize(
    "variant", ["WEST", "West", "west.", "\N{FULLWIDTH LATIN SMALL LETTER W}est"]
)
def test_encode_factor_merges_rare_spelling(read_file, variant):
    dataset = read_file(FRAME.assign(site=[variant, *(["east", "west"] * 15)[1:]]).to_csv())
    assert dataset.read_predictors()["site=west"].tolist() == [1, *([0, 1] * 15)[1:]]
    assert "were read as one level" in dataset.notes[0]


def test_encode_factor_rejects_frequent_spellings(read_file):
    text = FRAME.assign(arm=["drug", "Drug", "placebo"] * 10).to_csv()
    with pytest.raises(InputError, match=r"'drug' and 'Drug'.*--keep"):
        read_file(text).read_labels("arm", "--by")
    assert read_file(text, keep=["arm"]).read_labels("arm", "--by").nunique() == 3


def test_encode_factor_keeps_genotypes_distinct(read_file):
    dataset = read_file(FRAME.assign(snp=["AA"] * 19 + ["Aa"] * 10 + ["aa"]).to_csv())
    assert list(dataset.read_predictors()) == ["a", "b", "snp=Aa", "snp=aa"]


def test_read_predictors_keeps_categorical_cluster_column(read_file):
    dataset = read_file(FRAME.assign(sid=np.arange(30) // 10).to_csv(index=False))
    assert dataset.read_labels("sid", "--clusters").nunique() == 3
    assert list(dataset.read_predictors(["sid"])) == ["a", "b", "sid=1", "sid=2"]
    factor = dataset.read_predictors(["sid"], as_indicators=False)["sid"]
    assert list(factor.cat.categories) == ["0", "1", "2"]
    assert list(dataset.read_variables(["sid,a"], "--absorb", ["sid"]).dtypes) == [
        "category",
        float,
    ]


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_read_labels_keeps_long_identifiers_exact(read_file, tmp_path, name):
    labels = pd.array([None, *(2**60 + np.arange(29) % 20).tolist()], "Int64")
    frame = FRAME.assign(household=labels)
    frame.to_csv(tmp_path / "data.csv", index=False)
    pq.write_table(pa.table(frame).replace_schema_metadata(), tmp_path / "data.parquet")
    assert read_file(None, name).read_labels("household", "--clusters").nunique() == 20


@pytest.mark.parametrize("names", [["logFC", "AveExpr"], ["effect", "level"]])
def test_transpose_table_rejects_trailing_statistics(read_file, names):
    frame = GENES + 0.5
    text = frame.assign(**{names[0]: np.linspace(-1, 1, 50), names[1]: frame["s0"] + 1}).to_csv()
    with pytest.raises(InputError, match=rf"{names[0]}.*{names[1]} differ.*--drop"):
        read_file(text, transpose=True)
    dataset = read_file(text, transpose=True, drop=names)
    np.testing.assert_array_equal(dataset.read_measurements(), frame.T)


GEO_METADATA = ("!Sample_taxid" + "\t9606" * 6 + "\n") * 90 + "!series_matrix_table_begin\n"


@pytest.mark.parametrize(
    "text",
    [
        "#1.2\n50\t6\n" + insert_column(GENES, 0, "Description", "na").to_csv(sep="\t"),
        GENES.to_csv() + "__no_feature" + ",90000,80001" * 3 + "\n__not_aligned" + ",0" * 6,
        GEO_METADATA + GENES.to_csv(sep="\t") + "!series_matrix_table_end\n",
    ],
    ids=["GCT", "HTSeq", "GEO"],
)
def test_read_table_skips_metadata_of_expression_formats(read_file, text):
    np.testing.assert_array_equal(read_file(text, transpose=True).read_measurements(), GENES.T)


@pytest.mark.parametrize(
    ("name", "values"), [("hospital_number", SPARSE), ("chart", 10**5 + SPARSE // 1000)]
)
def test_assign_roles_rejects_serial_numbers_in_last_column(read_file, name, values):
    with pytest.raises(InputError, match=f"--drop '{name}'"):
        read_file(FRAME.assign(**{name: values}).to_csv(index=False)).read_measurements()


def test_assign_roles_keeps_large_integers_in_last_column(read_file):
    assert "price" in read_file(FRAME.assign(price=SPARSE).to_csv()).read_measurements()
