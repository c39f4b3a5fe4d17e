import pytest

from gpuclust.tables.read import read_table


@pytest.fixture
def table_of(tmp_path):
    """Save text or bytes exactly as given, and read the file."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read
