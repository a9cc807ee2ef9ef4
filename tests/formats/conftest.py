import pytest

import arcspan


@pytest.fixture
def written(tmp_path):
    """The text of documents in a format."""

    def write(documents, format, **options):
        arcspan.write(documents, tmp_path / "written", format, **options)
        return (
            (tmp_path / "written")
            .read_bytes()
            .decode("latin-1" if format == "parquet" else "utf-8")
        )

    return write
