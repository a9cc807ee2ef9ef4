"""Why a sentence's heads are not a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from arcspan.document.errors import listing


def word_list(ids: Iterable[int]) -> str:
    return listing(list(map(str, ids)), 10)


def head_faults(heads: list[int | None]) -> Iterator[tuple[int, str]]:
    """Yield the index of each word at fault, and the cause. A missing head is no fault."""
    count = len(heads)
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1:
        yield roots[1] - 1, f"the sentence has {len(roots)} roots: words {word_list(roots)}"
    walked_from = [0] * (count + 1)
    cause = "" if roots or None in heads else "the sentence has no root: "
    for first, head in enumerate(heads, 1):
        if head is not None and not 0 <= head <= count:
            yield first - 1, f"{cause}word {first} has head {head}, but there are {count} words"
            cause = ""
        path = []
        word: int | None = first
        while word is not None and 0 < word <= count and not walked_from[word]:
            walked_from[word] = first
            path.append(word)
            word = heads[word - 1]
        if word is not None and 0 < word <= count and walked_from[word] == first:
            cycle = sorted(path[path.index(word) :])
            if len(cycle) == 1:
                yield word - 1, f"{cause}word {word} is its own head, which is a cycle"
            else:
                yield cycle[0] - 1, f"{cause}the heads of words {word_list(cycle)} form a cycle"
            cause = ""
