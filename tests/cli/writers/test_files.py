import errno
import json
import os
from pathlib import Path

import pandas as pd
import pytest

from maxboot.cli.messages import translate_keywords


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("study.csv", "is an input file"),
        ("link.csv", "is an input file"),
        ("result.docx", "must end in"),
        ("nowhere/result.csv", "does not exist"),
        ("directory.csv", "is a directory"),
    ],
)
def test_validate_output_paths_rejects_invalid_path(run_command, study, out, cause):
    Path("link.csv").symlink_to("study.csv")
    Path("directory.csv").mkdir()
    assert cause in run_command("means study.csv --out", out, status=2).err
    pd.testing.assert_frame_equal(pd.read_csv("study.csv"), study)


def test_write_outputs_replaces_nothing_on_failure(run_command, study, monkeypatch):
    def raise_disk_full(frame, path, **options):
        path.write(b"partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", raise_disk_full)
    for name in "a.csv", "b.parquet":
        Path(name).write_text("earlier results")
    completed = run_command("means study.csv --out a.csv --out b.parquet", status=2)
    assert "b.parquet can't be written: No space" in completed.err
    assert Path("a.csv").read_text() == Path("b.parquet").read_text() == "earlier results"
    assert len(list(Path().iterdir())) == 3


def test_write_outputs_preserves_file_mode(run_command, study):
    Path("result.csv").touch(mode=0o600)
    run_command("means study.csv --out result.csv")
    assert Path("result.csv").stat().st_mode & 0o777 == 0o600


def test_write_outputs_escapes_names(run_command, study):
    names = ["=1+1", "@home", "-x", "[bold]b[/]", "$^$"]
    study.rename(columns=dict(zip("abcde", names, strict=True))).to_csv("study.csv", index=False)
    printed = run_command(
        "means study.csv --out r.csv --out r.json --out r.png --alternative less"
    ).out
    assert all(name in printed for name in names)
    assert list(pd.read_csv("r.csv")["name"][:5]) == ["'=1+1", "'@home", "'-x", *names[3:]]
    rows = json.loads(Path("r.json").read_text(), parse_constant=pytest.fail)["table"]
    assert [row["name"] for row in rows[:5]] == names
    assert rows[0]["low"] is None


def test_translate_keywords_spells_options():
    options = ["bootstrap", "n_resamples", "debias", "level"]
    hint = 'Pass bootstrap="permutation", debias=True or nan_policy="omit", or raise n_resamples.'
    assert translate_keywords(hint, options) == (
        "Pass --bootstrap permutation, --debias or --omit-missing, or raise --n-resamples."
    )
    prose = "The level of the bootstrap, in column 'n_resamples'."
    assert translate_keywords(prose, options) == prose


def test_write_outputs_flushes_before_replacing(run_command, study, monkeypatch):
    Path("result.csv").write_text("earlier results")
    calls = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: calls.append((os.fstat(fd).st_size, Path("result.csv").read_text()))
    )
    run_command("means study.csv --out result.csv")
    assert calls == [(Path("result.csv").stat().st_size, "earlier results")]
