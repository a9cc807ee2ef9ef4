"""The embeddings of words, tags and labels in a stored parser."""

from __future__ import annotations

import msgspec
import numpy as np

from arcspan.families.transition.chen_manning import EmbeddingRows, NetworkShape
from arcspan.families.transition.stored import StoredModel
from arcspan.formats.vectors import Embeddings
from arcspan.kernels.arrays import Floats, number
from arcspan.store.embeddings import no_table
from arcspan.store.folder import ModelFolder


def _tags(stored: StoredModel, values: Floats) -> Embeddings:
    names = ["/".join(filter(None, tag)) or "_" for tag in stored.inventory.tags]
    return Embeddings(names, values[: len(names)])


def _relations(stored: StoredModel, values: Floats, usage: Floats) -> Embeddings:
    """A relation has an embedding for each side of the head; the one that is used most is taken.

    Those that are used equally are averaged. The commonest relation comes first.
    """
    arcs = stored.inventory.arcs
    names, relations = number([arc.label for arc in arcs])
    usage = np.where([arc.lifted_from is None for arc in arcs], usage, -1)
    most = np.array([usage[relations == index].max() for index in range(len(names))])
    order = np.argsort(-most, kind="stable")
    means = [values[(relations == index) & (usage == most[index])].mean(axis=0) for index in order]
    return Embeddings([names[index] for index in order], np.array(means))


def chen_manning_table(folder: ModelFolder, table: str) -> Embeddings:
    stored = StoredModel.read(folder)
    shape = msgspec.convert(stored.shape.scorer, NetworkShape)
    rows = EmbeddingRows.of(stored.vocabulary_size, stored.inventory, shape)
    values = stored.weights["embedding.weight"]
    if table == "words":  # after NULL and the unknown word
        return Embeddings(stored.featuriser.words, values[2 : 1 + stored.vocabulary_size])
    if not (shape.tags if table == "tags" else shape.labels):
        raise no_table(folder, table, "it was trained without those features")
    if table == "tags":
        return _tags(stored, values[rows.first_tag :])
    usage = stored.weights["usage"][rows.first_label :].max(axis=1).astype(np.float32)
    return _relations(stored, values[rows.first_label :], usage)


def recursive_table(folder: ModelFolder, table: str) -> Embeddings:
    stored = StoredModel.read(folder)
    if table == "words":  # after the unknown word
        return Embeddings(stored.featuriser.words, stored.weights["words.weight"][1:])
    if table == "tags":
        return _tags(stored, stored.weights["tags.weight"])
    arcs = stored.weights["arcs.weight"][1:]  # after SHIFT
    return _relations(stored, arcs, np.ones(len(arcs), np.float32))


def perceptron_table(folder: ModelFolder, table: str) -> Embeddings:
    raise no_table(folder, table, "a perceptron weighs discrete features; try en-greedy")
