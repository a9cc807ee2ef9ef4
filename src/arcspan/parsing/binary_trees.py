"""Binarising a constituency tree around its heads, and undoing that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from arcspan.document import ROOT, Brackets, Sentence

# The index of a phrase's head child, from the labels of the phrase and of its children.
Head = Callable[[str, Sequence[str]], int]
_HEAD_FIRST = frozenset({"VP", "PP"})
_NOUN_PHRASES = ("NP", "NML")


def penn_head(label: str, children: Sequence[str]) -> int:
    """A rough head for Penn labels. With any other labels, the tree branches to the right."""
    modified = label in _NOUN_PHRASES and children[0] in _NOUN_PHRASES
    return 0 if modified or label in _HEAD_FIRST else len(children) - 1


class Binary(NamedTuple):
    """A tree over n words, which are the nodes 0 to n - 1. Node `n + k` joins `pairs[k]`.

    Children come before their parent. A node's chain holds the phrases that cover just its words,
    from the top and without ROOT. It is empty for a node that binarising added, and for most words.
    """

    pairs: list[tuple[int, int]]
    chains: list[tuple[str, ...]]
    tags: list[str | None]

    def spans(self) -> list[tuple[int, int]]:
        spans = [(word, word + 1) for word in range(len(self.tags))]
        for left, right in self.pairs:
            spans.append((spans[left][0], spans[right][1]))
        return spans

    def brackets(self) -> Brackets:
        """The tree under a ROOT, without the added nodes."""
        tree = Brackets([ROOT], [0], [len(self.tags)], list(self.tags))
        nodes = zip(self.spans(), self.chains, strict=True)
        for (start, end), chain in sorted(nodes, key=lambda node: (node[0][0], -node[0][1])):
            tree.labels += chain
            tree.starts += [start] * len(chain)
            tree.ends += [end] * len(chain)
        return tree


def binarise(tree: Brackets, head: Head = penn_head) -> Binary:
    """Join each head of a normalised tree with its right sisters in turn, then its left ones."""
    binary = Binary([], [()] * len(tree.tags), list(tree.tags))
    pairs, chains = binary.pairs, binary.chains

    def join(left: int, right: int) -> int:
        pairs.append((left, right))
        chains.append(())
        return len(chains) - 1

    below: list[list[tuple[int, str]]] = [[]]  # for each depth, the nodes that await a parent
    for node, depth in reversed(list(tree.walk())):
        below += [[] for _ in range(depth + 2 - len(below))]
        if node < 0:
            below[depth].append((~node, tree.tags[~node] or ""))
            continue
        children, labels = zip(*reversed(below[depth + 1]), strict=True)
        below[depth + 1] = []
        centre = head(tree.labels[node], labels)
        top = children[centre]
        for child in children[centre + 1 :]:
            top = join(top, child)
        for child in reversed(children[:centre]):
            top = join(child, top)
        if depth:
            chains[top] = (tree.labels[node], *chains[top])
        below[depth].append((top, tree.labels[node]))
    return binary


def binarised(sentences: Iterable[Sentence]) -> list[Binary]:
    return [binarise(sentence.brackets) for sentence in sentences if sentence.brackets]
