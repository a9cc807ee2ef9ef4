"""Relations with their case words and conjunctions, such as `obl:in` and `conj:and`."""

from __future__ import annotations

from arcspan.enhanced.english import MARKERS, SPELLINGS
from arcspan.enhanced.tree import BasicTree

_CLAUSAL = ("acl", "advcl")


def marked(tree: BasicTree, relation: str, marker: int) -> str:
    """The relation with this word and its `fixed` dependents, if it can take them."""
    allowed = MARKERS.get(relation, ()) if tree.english else ()
    words = [marker, *(word for word in tree.children[marker] if tree.kinds[word] == "fixed")]
    spelt = "_".join(tree.forms[word] for word in words)
    corrected = "_".join(tree.lemmas[word] for word in words)  # a misspelt word's lemma is right
    for name in SPELLINGS.get(spelt, spelt), corrected, tree.forms[words[-1]]:
        if name in allowed:
            return f"{relation}:{name}"
    return relation


def with_case(tree: BasicTree, relation: str, word: int) -> str:
    """The relation with the word's own case word or subordinator. Of several, the last counts."""
    if relation not in MARKERS or relation == "conj":
        return relation
    children = tree.children[word]
    markers = [child for child in children if tree.kinds[child] == "case"]
    if relation in _CLAUSAL:
        adverbs = [x for x in children if x < word and tree.forms[x] in ("when", "where")]
        markers += adverbs[:1] if relation == "advcl" else ()
        markers += [child for child in children if tree.kinds[child] == "mark"]
    for marker in reversed(markers):
        if (label := marked(tree, relation, marker)) != relation:
            return label
    return relation


def _conjunction(tree: BasicTree, conjunct: int) -> str | None:
    """The label that a conjunct's own conjunction gives it."""
    words = [x for x in tree.children[conjunct] if tree.relations[x] == "cc"]
    if not words:
        return None
    label = marked(tree, "conj", words[0])
    following = tree.forms[words[0] + 1 : words[0] + 3]
    return "conj:and_or" if label == "conj:and" and following == ["/", "or"] else label


def labels(tree: BasicTree) -> list[str]:
    """Each word's enhanced relation to its basic head.

    A conjunct without a conjunction has that of the next conjunct with one, or else of the last.
    """
    found = [with_case(tree, relation, word) for word, relation in enumerate(tree.relations)]
    for head in {tree.heads[word] for word, name in enumerate(tree.relations) if name == "conj"}:
        conjuncts = [word for word in tree.children[head] if tree.relations[word] == "conj"]
        own = [_conjunction(tree, word) for word in reversed(conjuncts)]
        label = next(filter(None, own), "conj")
        for word, own_label in zip(reversed(conjuncts), own, strict=True):
            found[word] = label = own_label or label
    return found
