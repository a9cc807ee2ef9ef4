"""Compare `arcspan search` with nltk.tgrep and spaCy's DependencyMatcher: nodes and CPU time.

python -m benchmarks.patterns.search [--sentences N] [--all] [--json] [-o FILE]
"""

from __future__ import annotations

import argparse
import gc
import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from nltk.tgrep import tgrep_positions
from nltk.tree import ParentedTree

import arcspan
from arcspan.formats import read_sentences
from benchmarks.common import add_output_options, corpus, machine, markdown, positive, publish

TIMED = ["NP < PP", "VP << /^NN/", "S < (/^NP/ $. (VP < /^VB/))"]
UNTIMED_TREES = 1500  # for the other patterns, since NLTK is slow
TREGEX = [
    *TIMED,
    "NP > PP", "NN >> ADJP", "NP <, DT <- NN", "NN >2 NP", "NP <-2 JJ", "DT >, NP", "NNS >- NP",
    "NP <: PRP", "NN >: NP", "S <<, DT", "NP <<: NN", "NN >>: NP", "NN , DT", "WDT .. VBZ",
    "MD ,, PRP", "ADVP $ VP", "PP $, NP", "SBAR $,, NP", "NP [< NN | < NNS] & > PP",
    "VP < VBZ < NP | < MD", "NP|VP < CC", "NP < (DT < the) !<< /^JJ/", "/^WH/ < __",
    "NP $.. PP !< DT", "DT . JJ",
    r"__ < /^\*T/", "/^-[LR].B-$/ < __",
]  # fmt: skip

# Each relation in Semgrex and in spaCy, between the attributes of two words.
OPERATORS = {
    **{symbol: symbol for symbol in (">", "<", ">>", "<<", ".", "$+", "$-", "$++", "$--")},
    **{symbol: symbol for symbol in (">++", ">--", "<++", "<--")},
    **{"..": ".*", "-": ";", "--": ";*"},
}
_NOT_ROOT = {"DEP": {"NOT_IN": ["root"]}}  # to spaCy a root is the sister of its own dependents
SEMGREX = {
    f"{{upos:{a}}} {ours} {{tag:/{b}/}}": [
        ({"POS": a} | (_NOT_ROOT if "$" in ours else {}), None, None),
        ({"TAG": {"REGEX": f"^(?:{b})$"}}, 0, theirs),
    ]
    for ours, theirs in OPERATORS.items()
    for a, b in [("NOUN", "VB.?|JJ")]
} | {
    "{upos:VERB} >nsubj {} >obj ({} >det {lemma:the})": [
        ({"POS": "VERB"}, None, None),
        ({"DEP": "nsubj"}, 0, ">"),
        ({"DEP": "obj"}, 0, ">"),
        ({"DEP": "det", "LEMMA": "the"}, 2, ">"),
    ],
    "{lemma:say} >>/nmod.*/ {morphofeatures:{Number:Plur}}": [
        ({"LEMMA": "say"}, None, None),
        ({"DEP": {"REGEX": "^nmod"}, "MORPH": {"IS_SUPERSET": ["Number=Plur"]}}, 0, ">>"),
    ],
    "{word:is} <cop {}": [({"ORTH": "is", "DEP": "cop"}, None, None), ({}, 0, "<")],
}


def nltk_trees(path: Path) -> list[Any]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [ParentedTree.fromstring(line) for line in lines]


def nltk_positions(pattern: str, trees: list[Any]) -> list[list[tuple[int, ...]]]:
    return list(tgrep_positions(pattern, trees))


def nltk_nodes(positions: list[list[tuple[int, ...]]], trees: list[Any]) -> list[tuple[int, int]]:
    """Each node as the number of its tree, and its place in preorder without the words."""
    found = []
    for number, (tree, matched) in enumerate(zip(trees, positions, strict=True), 1):
        if matched:
            places = {id(node): place for place, node in enumerate(tree.subtrees())}
            found += [(number, places[id(tree[position])]) for position in matched]
    return found


def own_nodes(matches: Iterable[arcspan.Match]) -> list[tuple[int, int]]:
    found, last = [], None
    for match in matches:
        if match.sentence is not last:
            last = match.sentence
            places = {node.index: place for place, node in enumerate(last.constituency.subtrees())}
        found.append((int(match.sentence_id), places[match.node.index]))
    return found


def spacy_documents(sentences: Iterable[arcspan.Sentence]) -> list[Any]:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    vocabulary = Vocab()
    return [
        Doc(
            vocabulary,
            words=columns.form,
            lemmas=[lemma or "" for lemma in columns.lemma],
            pos=columns.upos,
            tags=columns.xpos,
            morphs=[feats or "" for feats in columns.feats],
            heads=[head - 1 if head else index for index, head in enumerate(columns.head)],
            deps=columns.deprel,
        )
        for columns in (sentence.columns for sentence in sentences)
    ]


def spacy_words(pattern: str, documents: list[Any]) -> list[tuple[int, int]]:
    from spacy.matcher import DependencyMatcher

    matcher = DependencyMatcher(documents[0].vocab)
    nodes = [
        {"RIGHT_ID": str(number), "RIGHT_ATTRS": attributes}
        | ({"LEFT_ID": str(anchor), "REL_OP": operator} if operator else {})
        for number, (attributes, anchor, operator) in enumerate(SEMGREX[pattern])
    ]
    matcher.add("pattern", [nodes])
    return sorted({(n, words[0]) for n, doc in enumerate(documents) for _, words in matcher(doc)})


def own_words(pattern: str, sentences: Sequence[arcspan.Sentence]) -> list[tuple[int, int]]:
    numbers = {id(sentence): number for number, sentence in enumerate(sentences)}
    return [(numbers[id(m.sentence)], m.node.index) for m in arcspan.search(pattern, sentences)]


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    gc.collect()
    gc.freeze()  # so that neither side pays for scanning what the other has loaded
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def command_seconds(pattern: str, path: Path) -> float:
    import resource

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = used()
    command = [sys.executable, "-c", "from arcspan.cli import main; main()", "search", "--count"]
    subprocess.run([*command, pattern, path], check=True, capture_output=True)
    return used() - started


def compare_constituents(path: Path, untimed: int | None) -> dict[str, Any]:
    trees, nltk_reading = timed(nltk_trees, path)
    sentences = list(read_sentences(path))
    rows = {}
    for pattern in TREGEX:
        some = trees if pattern in TIMED else trees[:untimed]
        positions, seconds = timed(nltk_positions, pattern, some)
        matches, from_file = timed(list, arcspan.search(pattern, path))
        # NLTK's leaves know no parent, so it misses a word that is spelt like a tag, such as MD.
        matches = [match for match in matches if isinstance(match.node, arcspan.Tree)]
        matches = [match for match in matches if int(match.sentence_id) <= len(some)]
        same = own_nodes(matches) == nltk_nodes(positions, some)
        rows[pattern] = {"nodes": len(matches), "same": same}
        if pattern in TIMED:
            rows[pattern] |= {
                "nltk": seconds,
                "arcspan": timed(list, arcspan.search(pattern, sentences))[1],
                "nltk with reading": seconds + nltk_reading,
                "arcspan with reading": from_file,
                "whole command": command_seconds(pattern, path),
            }
        print(pattern, rows[pattern], file=sys.stderr)
    return rows


def compare_dependencies(sentences: Sequence[arcspan.Sentence]) -> dict[str, Any]:
    documents, rows = spacy_documents(sentences), {}
    for pattern in SEMGREX:
        theirs, seconds = timed(spacy_words, pattern, documents)
        ours, own = timed(own_words, pattern, sentences)
        rows[pattern] = {
            "nodes": len(ours),
            "same": ours == theirs,
            "spacy": seconds,
            "arcspan": own,
        }
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sentences", type=positive, help="use only so many of each treebank")
    parser.add_argument("--all", action="store_true", help="try every pattern on every tree")
    add_output_options(parser)
    options = parser.parse_args()
    path = corpus("const/craft/train.trees.gz")
    with tempfile.TemporaryDirectory() as folder:
        if options.sentences:
            with gzip.open(path) as lines:
                content = b"".join(islice(lines, options.sentences))
            (path := Path(folder, path.name)).write_bytes(gzip.compress(content))
        tregex = compare_constituents(path, None if options.all else UNTIMED_TREES)
    treebank = read_sentences(corpus("ud/en_ewt/train.conllu.gz"))
    semgrex = compare_dependencies(list(islice(treebank, options.sentences)))

    columns = ["nltk", "arcspan", "nltk with reading", "arcspan with reading", "whole command"]
    rows = [
        [f"`{x}`", f"{tregex[x]['nodes']:,}", *(f"{tregex[x][c]:.2f}" for c in columns)]
        for x in TIMED
    ]
    lines = [markdown([["CPU seconds", "Nodes", *columns], *rows]), ""]
    for peer, results in (("nltk.tgrep", tregex), ("DependencyMatcher", semgrex)):
        same, nodes = (sum(row[key] for row in results.values()) for key in ("same", "nodes"))
        lines.append(f"{same} of {len(results)} patterns give the nodes of {peer} ({nodes:,}).")
    totals = (sum(row[key] for row in semgrex.values()) for key in ("spacy", "arcspan"))
    lines.append("Those take spaCy {:.1f} s and arcspan {:.1f} s.".format(*totals))
    result = {"machine": machine(), "tregex": tregex, "semgrex": semgrex}
    publish(result, "\n".join(lines), options.json, options.output)
    if not all(row["same"] for row in [*tregex.values(), *semgrex.values()]):
        raise SystemExit("Some patterns give other nodes.")


if __name__ == "__main__":
    main()
