import pytest

from maxboot.cli.options import Source
from maxboot.cli.readers import read_dataset


@pytest.fixture
def read_file(tmp_path):
    """Save text or bytes, unless ``content`` is None, and read the file with these options."""

    def read_file(content, name="data.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(Source(path, **options))

    return read_file
