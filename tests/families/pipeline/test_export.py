"""The exported pipeline against the PyTorch model that is rebuilt from it."""

import msgspec
import numpy as np
import pytest
import torch
import toy
from runtime.checks import check_trees

import arcspan
from arcspan.families.pipeline.model import Model
from arcspan.nn.padding import Padding
from arcspan.runtime import pipeline
from arcspan.runtime.arrays import Sequences, bounds_of
from arcspan.runtime.confidence import Calibration
from arcspan.runtime.subwords import Frame, Subwords
from arcspan.runtime.weights import Weights

SENTENCES = [
    ["owls"],
    ["the", "Quiet", "tailors", "painted", "the", "RIVER", "."],
    ["the", "small", "old", "zebra", "visited", "[SEP]", "."] * 9,
]


def states(encoder, sentences):
    sequences = Sequences.of(sentences)
    jobs = list(encoder(sequences))
    order = np.argsort(np.concatenate([batch.rows for batch, _ in jobs]))
    return np.concatenate([encode() for _, encode in jobs])[order]


def test_the_toy_language_is_learnt(trained, tmp_path):
    report = arcspan.evaluate(trained, toy.save(tmp_path / "a.conllu", 40, 2), gold_tokens=True)
    assert min(report[name] for name in ("AllTags", "Lemmas", "LAS", "F1")) > 95
    check_trees(trained(SENTENCES))


def test_the_encoders_agree_at_all_lengths(trained):
    folder = trained.folder
    layout = msgspec.convert(folder.manifest.network, pipeline.Layout)
    weights = Weights.from_bytes(folder.read(pipeline.WEIGHTS))
    exported = states(pipeline.exported_encoder(folder, layout, weights), SENTENCES)
    expected = states(Model.rebuild(folder).jobs, SENTENCES)
    tolerance = 0.05 if layout.frame else 0.003  # 8 bits for an activation, or 12
    assert np.linalg.norm(exported - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["en-fast", "en-accurate"])
@torch.no_grad()
def test_a_bundled_model_decodes_what_pytorch_scores(name):
    text = "The old ferry that crosses the bay left early, and the passengers didn't complain."
    parser = arcspan.load(name)
    (sentence,), model = parser(text).sentences, Model.rebuild(parser.folder)
    columns, labels, length = sentence.columns, model.labels, len(sentence)
    padding = Padding(bounds_of([length]), model.device)
    encoded = model.encoder(model.encoder.prepare(columns.form), np.arange(length), padding)

    tags = model.heads.tag(encoded)
    for column in ("upos", "xpos", "feats"):
        values = getattr(labels, column)
        assert [values[best] for best in tags[column][0].argmax(1)] == getattr(columns, column)
    heads = model.heads.arcs.scores(encoded, padding.mask).argmax(2)
    relations = model.heads.arcs.label_scores(encoded, heads)[0].argmax(1)
    assert heads[0].tolist() == columns.head
    pairs = zip(relations, columns.head, strict=True)
    assert [labels.deprel[best] if head else "root" for best, head in pairs] == columns.deprel

    spans, (first, last) = model.heads.spans, torch.triu_indices(length, length)
    vectors, tree = spans.vectors(encoded, first, last)[0], sentence.brackets
    expected = {
        (label, int(first[span]), int(last[span]) + 1)
        for span in (vectors @ spans.weight + spans.bias > 0).nonzero()[:, 0]
        for label in labels.phrases[spans.labels(vectors[span]).argmax()]
    }
    assert set(list(zip(tree.labels, tree.starts, tree.ends, strict=True))[1:]) == expected


def test_a_rebuilt_model_trains_and_exports_the_same_weights(trained):
    model = Model.rebuild(trained.folder)
    again = Weights.from_bytes(model.export(Calibration()).files[pipeline.WEIGHTS]).floats()
    stored = Weights.from_bytes(trained.folder.read(pipeline.WEIGHTS)).floats()
    assert again.keys() == stored.keys()
    for name, tensor in stored.items():
        np.testing.assert_allclose(again[name], tensor, atol=1e-5)

    padding, words = Padding(bounds_of([7]), model.device), np.arange(7)
    encoded = model.train().encoder(model.encoder.prepare(SENTENCES[1]), words, padding)
    model.heads.tag(encoded)["upos"].sum().backward()
    assert sum(p.grad.abs().sum() for p in model.encoder.parameters() if p.grad is not None) > 0


@pytest.mark.parametrize("window", [8, 9, 30, 500])
def test_sliding_windows_find_each_words_subwords(encoder_folder, window):
    definition = (encoder_folder / "tokenizer.json").read_text("utf-8")
    subwords, sequences = Subwords(definition, Frame([2], [3], 1, window)), Sequences.of(SENTENCES)
    pieces = subwords.cut(sequences.spellings)
    laid = subwords.windows(pieces, sequences.ids, sequences.bounds)
    assert laid.lengths.max() <= window + 2
    assert (laid.ids.flat[laid.first] == pieces.ids[pieces.bounds[sequences.ids]]).all()
    assert (laid.ids.flat[laid.last] == pieces.ids[pieces.bounds[sequences.ids + 1] - 1]).all()
    assert laid.cases.flat[laid.first][:8].tolist() == [1, 1, 2, 1, 1, 1, 3, 0]
    assert 3 not in pieces.ids


def test_training_stores_the_rules_that_its_data_obeys(trained):
    layout = msgspec.convert(trained.folder.manifest.network, pipeline.Layout)
    assert "too-many-subjects" in layout.calibration.decoding.rules
