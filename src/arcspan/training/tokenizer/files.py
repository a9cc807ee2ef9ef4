"""Taking another model's tokenizer. Unlike `stages`, this needs no PyTorch, as `pcfg` requires."""

from __future__ import annotations

from arcspan.document import UsageError
from arcspan.parsing.tokenizer.model import FILES
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.store.folder import ModelFolder
from arcspan.training.settings import locate


def tokenizer_of(model: str) -> dict[str, bytes]:
    """The files of another model's tokenizer."""
    folder = ModelFolder.open(locate(model))
    if not all(name in folder.manifest.checksums for name in FILES):
        raise UsageError(
            f"the model {model} has no tokenizer: set that key to a parser, such as {DEFAULT_MODEL}"
        )
    return {name: folder.read(name) for name in FILES}
