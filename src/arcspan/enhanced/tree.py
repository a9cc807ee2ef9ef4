"""A basic tree in the form that the rules read."""

from __future__ import annotations

from collections.abc import Container
from functools import cached_property

from arcspan.document import Columns
from arcspan.enhanced.english import FUNCTION_WORDS, SHARED_WORDS

_FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "cop", "det", "mark"})
_PRONOUN_ENDINGS = ("body", "one", "thing", "self", "selves")


class BasicTree:
    """Each list is indexed by a word's id, and the root is 0.

    `kinds` holds the relations without their subtypes, and `forms` is in lower case. `order` has
    each word after its head, and lacks the words that do not hang from the root.
    """

    def __init__(self, columns: Columns) -> None:
        self.heads = [0, *(-1 if head is None else head for head in columns.head)]
        self.forms = ["", *map(str.lower, columns.form)]
        self.lemmas = ["", *((lemma or "").lower() for lemma in columns.lemma)]
        self.upos = ["", *(tag or "" for tag in columns.upos)]
        self.xpos = ["", *(tag or "" for tag in columns.xpos)]
        self._feats = ["", *(feats or "" for feats in columns.feats)]
        arcs = zip(columns.head, columns.deprel, strict=True)
        self.relations = ["", *(name or ("dep" if head else "root") for head, name in arcs)]
        self.kinds = [relation.partition(":")[0] for relation in self.relations]
        self.children: list[list[int]] = [[] for _ in self.heads]
        for word, head in enumerate(self.heads):
            if word and 0 <= head < len(self.heads):
                self.children[head].append(word)
        self.order = list(self.children[0])
        for word in self.order:
            self.order += self.children[word]
        self.english = self._is_english()

    @cached_property
    def starts(self) -> list[int]:
        """The first word of each subtree, leaving out punctuation and conjunctions."""
        starts = list(range(len(self.heads)))
        for word in reversed(self.order):
            if self.kinds[word] not in ("punct", "cc"):
                head = self.heads[word]
                starts[head] = min(starts[head], starts[word])
        return starts

    @property
    def whole(self) -> bool:
        return len(self.order) == len(self.heads) - 1

    def _is_english(self) -> bool:
        """Whether most function words and pronouns are English. Without any, the script decides."""
        known = [
            form in FUNCTION_WORDS or form.endswith(_PRONOUN_ENDINGS)
            for form, kind, tag in zip(self.forms, self.kinds, self.upos, strict=True)
            if (kind in _FUNCTION_RELATIONS or tag == "PRON")
            and form[-1:].isalpha()
            and form not in SHARED_WORDS
        ]
        if not known:
            return all(form.isascii() or not form.isalpha() for form in self.forms)
        return 2 * sum(known) > len(known)

    def child(self, word: int, kinds: Container[str]) -> int:
        """The last dependent with one of these relations, whatever its subtype; 0 for none."""
        for child in reversed(self.children[word]):
            if self.kinds[child] in kinds:
                return child
        return 0

    def has_feature(self, word: int, name: str, value: str) -> bool:
        _, found, rest = f"|{self._feats[word]}".partition(f"|{name}=")
        return bool(found) and value in rest.partition("|")[0].split(",")

    def is_passive(self, word: int) -> bool:
        """Only English is known to have `nsubj:pass` wherever it has `Voice=Pass`."""
        return any(self.relations[child] == "aux:pass" for child in self.children[word]) or (
            self.english
            and self.has_feature(word, "Voice", "Pass")
            and not self.child(word, ("obj",))
        )
