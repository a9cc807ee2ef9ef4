"""A treebank's forms and lemmas, stored as stems under their tags and endings."""

from __future__ import annotations

import gzip
from collections.abc import Iterator

import msgspec

from arcspan.parsing.lemmas.compounds import Boundaries
from arcspan.parsing.lemmas.spelling import JOINER, Spelling
from arcspan.store.folder import ModelFolder

STEMS = "stems.json.gz"
STEMS_NEED = "stems"


def case_context(upos: str | None, form: str) -> str:
    """A UPOS, and whether the form is in lower case, in capitals or in both."""
    shape = "a" if form == form.lower() else "AA" if form.isupper() else "Aa"
    return f"{upos or '_'} {shape}"


class Stems(msgspec.Struct, forbid_unknown_fields=True):
    """The content of `stems.json.gz`. All but `capitals` is in lower case.

    A tag is "UPOS XPOS". A group is the ending of some forms, the ending of their usual lemmas, and
    their stems between tabs. If morphemes are joined, so are those of a stem, but not in its form.
    """

    spelling: Spelling = Spelling()
    groups: dict[str, list[tuple[str, str, str]]] = {}  # by tag
    others: dict[str, dict[str, list[str]]] = {}  # by tag and form, any less usual lemmas
    capitals: dict[str, list[str]] = {}  # by `case_context`, lemmas whose case is settled
    boundaries: Boundaries = []  # for a `CompoundSplitter`

    @classmethod
    def read(cls, folder: ModelFolder) -> Stems:
        return msgspec.json.decode(gzip.decompress(folder.read(STEMS)), type=cls)

    def files(self) -> dict[str, bytes]:
        return {STEMS: gzip.compress(msgspec.json.encode(self), mtime=0)}

    def __contains__(self, tag: str) -> bool:
        return tag in self.groups

    def entries(self) -> Iterator[tuple[str, str, str, list[str], list[str]]]:
        """Each group's tag, two endings, stems as in the forms, and stems as in the lemmas.

        All are decomposed as the `spelling` says.
        """
        decomposed = self.spelling.decomposed
        for tag, groups in self.groups.items():
            for old, new, text in groups:
                text = decomposed(text)
                bare = text.replace(JOINER, "") if self.spelling.joined else text
                yield tag, decomposed(old), decomposed(new), bare.split("\t"), text.split("\t")
