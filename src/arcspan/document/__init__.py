"""Documents, sentences, tokens, words, spans, trees and errors: what all layers pass around."""

from arcspan.document.columns import Columns
from arcspan.document.document import Document
from arcspan.document.errors import ArcspanError, DataError, ModelError, UsageError
from arcspan.document.normalise import ROOT, base_label, normalise
from arcspan.document.sentence import EmptyNode, Multiword, Sentence
from arcspan.document.span import Span
from arcspan.document.tree import Brackets, Tree
from arcspan.document.words import Token, Word

__all__ = [
    "ROOT",
    "ArcspanError",
    "Brackets",
    "Columns",
    "DataError",
    "Document",
    "EmptyNode",
    "ModelError",
    "Multiword",
    "Sentence",
    "Span",
    "Token",
    "Tree",
    "UsageError",
    "Word",
    "base_label",
    "normalise",
]
