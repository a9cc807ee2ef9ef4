"""The enhanced graph of a basic tree.

The rules follow Schuster and Manning (2016), "Enhanced English Universal Dependencies", with the
conventions of the English Web Treebank. They add no empty nodes.
"""

from __future__ import annotations

from arcspan.document import Sentence
from arcspan.enhanced.english import SUBJECT_CONTROL
from arcspan.enhanced.labels import labels, with_case
from arcspan.enhanced.relatives import SUBJECTS, relative_roles
from arcspan.enhanced.tree import BasicTree

MOST_HEADS = 32  # of one word; a list of subjects before a list of verbs would be quadratic
_NOT_PREDICATES = frozenset({"INTJ", "NOUN", "NUM", "PRON", "PROPN", "SYM", "X"})
# A conjunct does not share these relations of the first conjunct.
_UNSHARED = frozenset(
    {"aux", "conj", "dep", "discourse", "goeswith", "list", "orphan", "parataxis", "punct", "ref"}
    | {"root", "vocative"}
)

Argument = tuple[int, str]  # a word, and its relation to its predicate


class _Graph:
    """`edges[word]` maps each of a word's heads to the relation."""

    def __init__(self, tree: BasicTree) -> None:
        self.tree = tree
        self.edges = [{head: label} for head, label in zip(tree.heads, labels(tree), strict=True)]
        self.subjects: dict[int, Argument] = {}  # by predicate; a pronoun's antecedent stands in
        self.objects: dict[int, Argument] = {}
        self.relative: set[tuple[int, int]] = set()  # the edges from a clause to its antecedent
        for word in tree.order:
            self._note(tree.heads[word], word, tree.relations[word])

    def _note(self, head: int, word: int, relation: str) -> None:
        kind = relation.partition(":")[0]
        if kind in SUBJECTS:
            self.subjects[head] = word, relation
        elif kind == "obj" or (kind == "iobj" and head not in self.objects):
            self.objects[head] = word, relation

    def _add(self, head: int, word: int, relation: str) -> None:
        edges = self.edges[word]
        if head != word and len(edges) < MOST_HEADS and self.tree.kinds[word] != "goeswith":
            edges.setdefault(head, relation)

    def resolve_relatives(self) -> None:
        """The antecedent takes the place of a relative pronoun, which becomes its `ref`."""
        for antecedent, pronoun, head, relation in relative_roles(self.tree):
            if head:
                self._add(head, antecedent, relation)
                self._note(head, antecedent, relation)
                self.relative.add((head, antecedent))
            if pronoun and head:
                self.edges[pronoun] = {antecedent: "ref"}

    def share_arguments(self) -> None:
        """Give conjuncts the first conjunct's arguments, and open complements their subjects."""
        tree = self.tree
        for word in tree.order:
            head, kind = tree.heads[word], tree.kinds[word]
            if kind == "conj":
                self._share_object(head, word)
            if kind in ("conj", "xcomp") and word not in self.subjects:
                find = self._shared_subject if kind == "conj" else self._controller
                if subject := find(head, word):
                    self.subjects[word] = subject
                    self._add(word, *subject)

    def _share_object(self, first: int, conjunct: int) -> None:
        """Share an object outside both verbs: "buy and sell shares", "shares we buy and sell"."""
        tree = self.tree
        word, relation = self.objects.get(first, (0, ""))
        fronted = (
            (first, word) in self.relative
            and tree.upos[conjunct] == "VERB"
            and not tree.child(conjunct, (*SUBJECTS, "ccomp", "xcomp"))
            and not tree.is_passive(conjunct)
        )
        if (word > conjunct or fronted) and conjunct not in self.objects:
            self.objects[conjunct] = word, relation
            self._add(conjunct, word, relation)

    def _shared_subject(self, first: int, conjunct: int) -> Argument | None:
        tree = self.tree
        if first not in self.subjects or tree.child(conjunct, ("expl",)):
            return None
        word, relation = self.subjects[first]
        if tree.has_feature(conjunct, "Mood", "Imp") and not tree.has_feature(first, "Mood", "Imp"):
            return None
        verbless = tree.upos[conjunct] in _NOT_PREDICATES and not tree.child(conjunct, ("cop",))
        if verbless and tree.upos[first] == "VERB":
            return None
        if relation.endswith((":xsubj", ":outer")):
            return word, relation
        kind, _, subtype = relation.partition(":")
        passive = tree.is_passive(conjunct) or (
            subtype == "pass"
            and tree.xpos[conjunct] == "VBN"
            and not tree.child(conjunct, ("aux",))
        )
        return word, f"{kind}:pass" if passive else kind

    def _controller(self, predicate: int, complement: int) -> Argument | None:
        """The object of the predicate, or else its subject."""
        tree = self.tree
        controller = self.subjects.get(predicate)
        if not (tree.english and tree.forms[predicate] in SUBJECT_CONTROL):
            controller = self.objects.get(predicate, controller)
        if controller is None or controller[1].endswith(":outer"):
            return None
        word, relation = controller
        return word, "csubj:xsubj" if relation.startswith("csubj") else "nsubj:xsubj"

    def share_heads(self) -> None:
        """Give each conjunct the heads of the first conjunct, with its own case word if any."""
        tree = self.tree
        for word in tree.order:
            if tree.kinds[word] != "conj":
                continue
            first = tree.heads[word]
            own: dict[str, str] = {}
            for head, label in self.edges[first].items():
                kind = label.partition(":")[0]
                if kind in _UNSHARED or not head:
                    continue
                if head < word and (head, first) in self.relative:  # the clause ends before it
                    continue
                if kind not in own:
                    own[kind] = with_case(tree, kind, word)
                keeps = own[kind] == kind or label.endswith((":agent", ":relcl", ":poss"))
                self._add(head, word, label if keeps else own[kind])


def enhance(sentence: Sentence) -> None:
    """Replace the DEPS of a sentence and of its alternatives, and drop their empty nodes.

    A sentence without a whole dependency tree is left as it is.
    """
    for parse in sentence, *sentence.alternatives:
        tree = BasicTree(parse.columns)
        if not tree.whole:
            continue
        graph = _Graph(tree)
        graph.resolve_relatives()
        graph.share_arguments()
        graph.share_heads()
        parse.columns.deps = [
            "|".join([f"{head}:{label}" for head, label in sorted(edges.items())])
            for edges in graph.edges[1:]
        ]
        parse.empty_nodes = []
