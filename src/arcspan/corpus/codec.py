"""An output as a row of chunks, which workers make apart and which can be cut back to any joint."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import IO, NamedTuple

from arcspan.document import Document
from arcspan.formats.files import packing
from arcspan.formats.output import Options
from arcspan.formats.writing import encoded, header


class Codec(NamedTuple):
    """Chunks of text are the file itself, each packed apart if there is a `compression`."""

    format: str
    options: Options
    compression: str | None = None

    @property
    def spooled(self) -> bool:
        """Whether the chunks must be `assemble`d to give the file."""
        return self.format == "parquet"

    def _packed(self, data: bytes) -> bytes:
        file = io.BytesIO()
        with packing(file, self.compression) as packed:
            packed.write(data)
        return file.getvalue()

    def chunk(self, documents: Sequence[Document]) -> bytes:
        if self.spooled:
            from arcspan.formats.parquet import chunk_of

            return chunk_of(documents) if documents else b""
        data = b"".join(encoded(documents, self.format, self.options))
        return data and self._packed(data)

    def opening(self) -> bytes:
        """What stands before the first chunk."""
        data = header(self.format)
        return data and self._packed(data)

    def joint(self) -> bytes:
        """What stands between two chunks."""
        return self._packed(b"\n\n") if self.format == "pretty" else b""

    def empty(self) -> bytes:
        """What stands for no chunk at all."""
        return b"" if self.spooled else self._packed(header(self.format))

    def assemble(self, spool: IO[bytes], file: IO[bytes]) -> None:
        from arcspan.formats.parquet import assemble

        with packing(file, self.compression) as packed:
            assemble(spool, packed)

    def whole(self, documents: Sequence[Document]) -> bytes:
        """A complete file."""
        data = self.opening() + self.chunk(documents) or self.empty()
        if not self.spooled:
            return data
        file = io.BytesIO()
        self.assemble(io.BytesIO(data), file)
        return file.getvalue()
