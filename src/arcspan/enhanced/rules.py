"""The rules that turn a basic tree into an enhanced graph."""

from __future__ import annotations

from arcspan.document import Sentence

_WORDS = frozenset(
    "and or but of in for to with on at from by as if when because that about after before".split()
)
_SUBJECTS = ("nsubj", "csubj")


def enhance(sentence: Sentence) -> None:
    """Fill the DEPS column from the basic tree. A sentence without a whole tree is left alone."""
    columns = sentence.columns
    if None in columns.head or None in columns.deprel:
        return
    heads = [0, *(head or 0 for head in columns.head)]
    relations = ["", *(relation or "dep" for relation in columns.deprel)]
    forms = ["", *(form.lower() for form in columns.form)]
    words = range(1, len(heads))
    labels, subjects, objects = list(relations), {}, {}
    for word in words:
        head, relation = heads[word], relations[word]
        if relation in ("case", "mark", "cc") and forms[word] in _WORDS:
            if relations[head] in (
                ("conj",) if relation == "cc" else ("nmod", "obl", "acl", "advcl")
            ):
                labels[head] = f"{relations[head]}:{forms[word]}"
        elif relation.startswith(_SUBJECTS):
            subjects[head] = word
        elif relation in ("obj", "iobj"):
            objects[head] = word
    edges = [{heads[word]: labels[word]} for word in range(len(heads))]
    for word in words:
        head, relation = heads[word], relations[word]
        if relation == "conj" and heads[head]:
            edges[word][heads[head]] = labels[head]
        if relation == "conj" and head in subjects and word not in subjects:
            edges[subjects[head]][word] = relations[subjects[head]]
        if relation == "xcomp" and (subject := objects.get(head) or subjects.get(head)):
            edges[subject][word] = "nsubj:xsubj"
        if forms[word] in ("who", "which", "that") and relations[head] == "acl:relcl":
            edges[word] = {heads[head]: "ref"}
            edges[heads[head]][head] = labels[word]
    columns.deps = ["|".join(f"{h}:{x}" for h, x in sorted(each.items())) for each in edges[1:]]
