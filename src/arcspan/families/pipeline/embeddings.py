"""The vectors of words, tags and labels in a stored pipeline."""

from __future__ import annotations

from arcspan.families.pipeline.heads import HEADS
from arcspan.families.pipeline.stored import read_labels, read_shape
from arcspan.formats.vectors import Embeddings
from arcspan.parsing.vocabulary import word_embeddings
from arcspan.store.embeddings import no_table
from arcspan.store.folder import ModelFolder
from arcspan.store.weights import Weights


def read_table(folder: ModelFolder, table: str) -> Embeddings:
    """Tags and relations are not inputs, so their vectors are the rows of the output layers."""
    if table == "words":
        shape = read_shape(folder)
        if shape.frame:
            raise no_table(folder, table, "its transformer embeds parts of words")
        return word_embeddings(folder, shape.buckets, "encoder.embedding.weight")
    labels = read_labels(folder)
    name = "deprel" if table == "labels" else "xpos" if "xpos" in labels else "upos"
    if name not in labels:
        raise no_table(folder, table, "its training data had none")
    values = Weights.read(folder)[f"heads.{HEADS[name].label_layer}.weight"]
    return Embeddings(labels[name], values - values.mean(axis=0))  # a softmax ignores the mean
