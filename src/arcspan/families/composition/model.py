"""The base class of the `sentiment` and `factoid` models, which hold word vectors and a parser."""

from __future__ import annotations

from functools import cached_property

import msgspec

from arcspan.families.composition.words import WordLookup
from arcspan.parsing.parser import Parser
from arcspan.store.finding import MANIFEST
from arcspan.store.folder import Manifest, ModelFolder, check_version
from arcspan.store.loading import FoundModel, open_model
from arcspan.store.model import LoadOptions
from arcspan.store.predictor import Predictor

BATCH_WORDS = 4000  # outside training
PARSER_PREFIX = "parser."  # starts the file names of a parser that was copied into the model


def _copied_parser(folder: ModelFolder) -> ModelFolder:
    files = {
        name.removeprefix(PARSER_PREFIX): folder.read(name)
        for name in folder.manifest.checksums
        if name.startswith(PARSER_PREFIX)
    }
    check_version(files[MANIFEST], folder.path)
    return ModelFolder(folder.path, msgspec.json.decode(files[MANIFEST], type=Manifest), files)


class ParsedTextModel(Predictor):
    def __init__(self, folder: ModelFolder, options: LoadOptions, parser: str) -> None:
        """`parser` is the name of a bundled model, or empty if the folder holds a copy."""
        super().__init__(folder, options)
        self.lookup = WordLookup.load(folder)
        self._parser = parser or _copied_parser(folder)

    @cached_property
    def parser(self) -> Parser:
        """Loaded at its first use, so never for input that comes with its trees."""
        source = self._parser
        found = open_model(source) if isinstance(source, str) else FoundModel.of(source)
        return found.load(self.options.threads)
