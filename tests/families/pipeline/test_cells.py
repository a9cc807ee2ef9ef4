"""The encoder with each cell and connection, at parse time against PyTorch."""

import numpy as np
import pytest
import torch
import toy

import arcspan
from arcspan.families.pipeline.cells import CellEncoder
from arcspan.families.pipeline.training.network import PipelineNetwork, recurrent_encoder
from arcspan.families.pipeline.training.settings import Config, EncoderNetwork
from arcspan.kernels.arrays import Sequences
from arcspan.nn.export import load_weights, stored_weights
from arcspan.nn.padding import Padding
from arcspan.parsing.word_features import Featuriser

SENTENCES = [["the", "old", "owl", "slept"] * 9, ["Two", "owls", "."], ["owl"]]


def exported_states(encoder, sentences):
    ((batch, states),) = encoder(Sequences.of(sentences))
    return states()[np.argsort(batch.rows)]


@pytest.mark.parametrize("connection", ["plain", "residual", "highway", "dense"])
@pytest.mark.parametrize("cell", ["elman", "scrn", "gru", "lstm"])
@torch.no_grad()
def test_the_exported_encoder_equals_the_trainable_one(cell, connection):
    torch.manual_seed(0)
    sizes = EncoderNetwork(embedding=12, hidden=8, layers=3, cell=cell, connection=connection)
    featuriser, sequences = Featuriser(["owl", "the"], 50), Sequences.of(SENTENCES)
    encoder = recurrent_encoder(featuriser, Config(recurrent=sizes)).eval()
    load_weights(encoder, stored_weights(encoder))
    padding = Padding(sequences.offsets, torch.device("cpu"))
    expected = encoder(encoder.prepare(sequences.spellings), sequences.ids, padding)[padding.mask]

    exported = CellEncoder(featuriser, stored_weights(encoder, "encoder."), cell, connection)
    together = exported_states(exported, SENTENCES)
    np.testing.assert_allclose(together, expected.numpy(), atol=3e-3)
    np.testing.assert_allclose(
        exported_states(exported, SENTENCES[1:2]), together[36:39], atol=1e-3
    )


def test_another_cell_and_pretrained_vectors_train_and_parse(tmp_path):
    rows = np.random.default_rng(0).normal(size=(3, 24))
    words = ["owl", "baker", "heron"]
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True))
    (tmp_path / "vectors.txt").write_text("".join(lines))
    settings = {"recurrent.cell": "gru", "recurrent.connection": "dense", "vector_words": 1}
    settings |= {"vectors": str(tmp_path / "vectors.txt")}
    train = toy.save(tmp_path / "train.conllu", 100)
    nlp = arcspan.train(train=train, output=tmp_path / "model", settings=toy.SMALL | settings)
    assert arcspan.evaluate(nlp, toy.save(tmp_path / "test.conllu", 20, 1))["LAS"] > 90
    encoder = PipelineNetwork.rebuild(nlp.folder).encoder
    heron = encoder.embedding.weight[encoder.featuriser.rows(["heron"])[0]].detach()
    assert np.corrcoef(heron, rows[2] - rows.mean(axis=0))[0, 1] > 0.99
