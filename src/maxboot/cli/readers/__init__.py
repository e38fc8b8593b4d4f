"""Input files. A command calls `read_dataset`, and then the ``read_`` methods of `Dataset`."""

from pathlib import Path

from maxboot.cli.options import Source
from maxboot.cli.readers.dataset import Dataset
from maxboot.cli.readers.files import read_table
from maxboot.utils.errors import InputError
lazy from maxboot.cli.readers.matching import join_sample_sheet
lazy from maxboot.cli.readers.streaming import open_stored_table

__all__ = ["Dataset", "read_dataset"]


def read_dataset(
    source: Source, *, samples: Path | None = None, allow_streaming: bool = False
) -> Dataset:
    """Read a file, and join the sample sheet ``samples``.

    With ``allow_streaming``, the measurements of a large Parquet or .npy file stay on disk.
    """
    if source.sample_key is not None and samples is None:
        raise InputError("--sample-key requires --samples.")
    can_stream = allow_streaming and source.file.suffix.lower() in (".npy", ".parquet")
    table = open_stored_table(source) if can_stream else None
    dataset = Dataset(*read_table(source)) if table is None else Dataset(table, source)
    if samples is not None:
        join_sample_sheet(dataset, samples)
    return dataset
