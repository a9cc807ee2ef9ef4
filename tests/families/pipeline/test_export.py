"""The exported pipeline against the PyTorch model that is rebuilt from it."""

import numpy as np
import pytest
import torch
import toy
from parsing.checks import check_trees

import arcspan
from arcspan.families.pipeline.confidence import Calibration
from arcspan.families.pipeline.parser import exported_encoder
from arcspan.families.pipeline.stored import read_calibration, read_shape
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.kernels.arrays import Sequences, offsets_of
from arcspan.nn.padding import Padding
from arcspan.parsing.subwords import Subwords, WindowFormat
from arcspan.store.folder import WEIGHTS
from arcspan.store.weights import Weights

SENTENCES = [
    ["owls"],
    ["the", "Quiet", "tailors", "painted", "the", "RIVER", "."],
    ["the", "small", "old", "zebra", "visited", "[SEP]", "."] * 9,
]


def states(encoder, sentences):
    sequences = Sequences.of(sentences)
    batches = list(encoder(sequences))
    order = np.argsort(np.concatenate([batch.rows for batch, _ in batches]))
    return np.concatenate([encode() for _, encode in batches])[order]


def test_the_toy_language_is_learnt(trained, tmp_path):
    report = arcspan.evaluate(trained, toy.save(tmp_path / "a.conllu", 40, 2), gold_tokens=True)
    assert min(report[name] for name in ("AllTags", "Lemmas", "LAS", "F1")) > 95
    check_trees(trained(SENTENCES))


def test_the_encoders_agree_at_all_lengths(trained):
    folder = trained.folder
    shape = read_shape(folder)
    weights = Weights.from_bytes(folder.read(WEIGHTS))
    exported = states(exported_encoder(folder, shape, weights), SENTENCES)
    expected = states(PipelineNetwork.rebuild(folder).encode, SENTENCES)
    tolerance = 0.05 if shape.frame else 0.003  # 8 bits for an activation, or 12
    assert np.linalg.norm(exported - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["en-fast", "en-accurate"])
@torch.no_grad()
def test_a_bundled_model_decodes_what_pytorch_scores(name):
    text = "The old ferry that crosses the bay left early, and the passengers didn't complain."
    parser = arcspan.load(name)
    (sentence,), model = parser(text).sentences, PipelineNetwork.rebuild(parser.folder)
    columns, labels, length = sentence.columns, model.labels, len(sentence)
    padding = Padding(offsets_of([length]), model.device)
    encoded = model.encoder(model.encoder.prepare(columns.form), np.arange(length), padding)

    hidden = model.heads.tag_states(encoded)
    for column in ("upos", "xpos", "feats"):
        values, logits = labels[column], model.heads[f"tags.{column}"](hidden)
        assert [values[best] for best in logits[0].argmax(1)] == getattr(columns, column)
    heads = model.heads.arcs.scores(encoded, padding.mask).argmax(2)
    relations = model.heads.arcs.label_scores(encoded, heads)[0].argmax(1)
    assert heads[0].tolist() == columns.head
    pairs = zip(relations, columns.head, strict=True)
    assert [labels["deprel"][best] if head else "root" for best, head in pairs] == columns.deprel

    spans, (first, last) = model.heads.spans, torch.triu_indices(length, length)
    vectors, tree = spans.vectors(encoded, first, last)[0], sentence.brackets
    expected = {
        (label, int(first[span]), int(last[span]) + 1)
        for span in (vectors @ spans.weight + spans.bias > 0).nonzero()[:, 0]
        for label in labels["phrases"][spans.labels(vectors[span]).argmax()]
    }
    assert set(list(zip(tree.labels, tree.starts, tree.ends, strict=True))[1:]) == expected


def test_a_rebuilt_model_trains_and_exports_the_same_weights(trained):
    model = PipelineNetwork.rebuild(trained.folder)
    again = Weights.from_bytes(model.export(Calibration()).files[WEIGHTS]).floats()
    stored = Weights.from_bytes(trained.folder.read(WEIGHTS)).floats()
    assert again.keys() == stored.keys()
    for name, tensor in stored.items():
        np.testing.assert_allclose(again[name], tensor, atol=1e-5)

    padding, words = Padding(offsets_of([7]), model.device), np.arange(7)
    encoded = model.train().encoder(model.encoder.prepare(SENTENCES[1]), words, padding)
    model.heads["tags.upos"](model.heads.tag_states(encoded)).sum().backward()
    assert sum(p.grad.abs().sum() for p in model.encoder.parameters() if p.grad is not None) > 0


@pytest.mark.parametrize("window", [8, 9, 30, 500])
def test_sliding_windows_find_each_words_subwords(encoder_folder, window):
    definition = (encoder_folder / "tokenizer.json").read_text("utf-8")
    subwords, sequences = (
        Subwords(definition, WindowFormat([2], [3], 1, window)),
        Sequences.of(SENTENCES),
    )
    pieces = subwords.cut(sequences.spellings)
    laid = subwords.windows(pieces, sequences.ids, sequences.offsets)
    assert laid.lengths.max() <= window + 2
    assert (laid.ids.flat[laid.first] == pieces.ids[pieces.offsets[sequences.ids]]).all()
    assert (laid.ids.flat[laid.last] == pieces.ids[pieces.offsets[sequences.ids + 1] - 1]).all()
    assert laid.cases.flat[laid.first][:8].tolist() == [1, 1, 2, 1, 1, 1, 3, 0]
    assert 3 not in pieces.ids


def test_training_stores_the_rules_that_its_data_obeys(trained):
    assert "too-many-subjects" in read_calibration(read_shape(trained.folder)).decoding.rules
