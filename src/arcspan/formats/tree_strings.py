"""One tree from a string of brackets that a program gives."""

from __future__ import annotations

from arcspan.document import Brackets, DataError, Document, Tree, UsageError
from arcspan.document.errors import strictly
from arcspan.document.tree import unescape
from arcspan.formats.conllu_reader import comment_tree
from arcspan.formats.trees import scan_trees, word_difference


def read_tree(text: str) -> Tree:
    """The tree as a file of trees would give it, with its traces and function tags."""
    if not isinstance(text, str):
        raise UsageError(f"a tree's brackets are a string, not {type(text).__name__}")
    try:
        sentences = list(strictly(scan_trees([text], "the brackets")))
    except DataError as error:  # its remedy names an option of the command line
        raise DataError(error.problem, error.source, error.line) from None
    if len(sentences) != 1:
        raise DataError(f"the brackets hold {len(sentences)} trees, not one")
    tree = Document.from_sentences(sentences).sentences[0].constituency
    assert tree is not None
    return tree


def tree_over(forms: list[str], tree: Tree | str) -> Brackets:
    """A copy of the tree, if its leaves are these words. Traces go, unless they are words too."""
    text = str(tree if isinstance(tree, Tree) else read_tree(tree))
    brackets, leaves = comment_tree(text, len(forms))
    if difference := word_difference(list(map(unescape, leaves)), forms):
        raise UsageError(f"the tree does not fit the sentence: {difference}")
    return brackets
