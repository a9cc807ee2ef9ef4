"""Transformers on the CPU, with and without a stored graph, against PyTorch."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from arcspan.families.pipeline import bert_loops, stored
from arcspan.families.pipeline.confidence import Calibration
from arcspan.families.pipeline.operators import IntegerProduct
from arcspan.families.pipeline.parser import exported_encoder
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.families.pipeline.training.settings import HeadSizes
from arcspan.kernels.arrays import Sequences
from arcspan.nn.transformer import TransformerEncoder
from arcspan.parsing import subwords
from arcspan.store.architectures import BERT_KINDS, is_bert
from arcspan.store.folder import WEIGHTS, Manifest, ModelFolder
from arcspan.store.weights import Weights

SIZES = {"vocab_size": 100, "hidden_size": 36, "embedding_size": 36, "intermediate_size": 75}
SIZES |= {"num_hidden_layers": 2, "num_attention_heads": 3, "max_position_embeddings": 24}
WORDS = ["the", "Owls", "painted", "ZEBRAS", ".", "x"]
SENTENCES = [WORDS[:1], WORDS, WORDS[::-1], WORDS[1:3], WORDS * 3, WORDS[4:]]


def states(encoder, sentences):
    batches = list(encoder(Sequences.of(sentences)))
    order = np.argsort(np.concatenate([batch.rows for batch, _ in batches]))
    return np.concatenate([encode() for _, encode in batches])[order]


def letters(encoder_folder):
    definition = (encoder_folder / "tokenizer.json").read_text("utf-8")
    return subwords.Subwords(definition, subwords.WindowFormat([2], [3], 1, 20))


def exported(encoder_folder, kind, **changes):
    """A network in which every tensor matters, and its export."""
    config = transformers.AutoConfig.for_model(kind, **SIZES | changes)
    encoder = TransformerEncoder.untrained(letters(encoder_folder), config.to_dict(), 0.0)
    torch.manual_seed(0)
    for name, tensor in encoder.named_parameters():
        torch.nn.init.normal_(tensor, name.endswith("LayerNorm.weight"), 0.15)
    model = PipelineNetwork(encoder, HeadSizes(), {"upos": ["X"]}, 1).eval()
    return model, model.export(Calibration())


def loaded(trained, weights=None):
    folder = ModelFolder.of(Path(), Manifest(family="pipeline"), trained.files)
    weights = weights or Weights.from_bytes(trained.files[WEIGHTS])
    return exported_encoder(folder, trained.network, weights)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [*((kind, {}) for kind in BERT_KINDS), ("electra", {"embedding_size": 20})],
)
def test_a_sentence_gets_pytorchs_states_whatever_its_batch(kind, changes, encoder_folder):
    model, trained = exported(encoder_folder, kind, **changes)
    assert (stored.ENCODER in trained.files) == bool(changes) != ("bert" in trained.needs)
    encoder = loaded(trained)
    found, expected = states(encoder, SENTENCES), states(model.encode, SENTENCES)
    assert (
        np.linalg.norm(found - expected, axis=1) < 0.05 * np.linalg.norm(expected, axis=1)
    ).all()
    assert (found == np.vstack([states(encoder, [words]) for words in SENTENCES])).all()


@pytest.mark.parametrize("changes", [{"hidden_act": "relu"}, {"is_decoder": True}])
def test_a_bert_with_other_layers_needs_a_graph(changes):
    assert not is_bert(transformers.BertConfig(**changes).to_dict())


def test_tensors_of_the_wrong_shape_are_refused(encoder_folder):
    _, trained = exported(encoder_folder, "bert")
    trained.network.architecture["intermediate_size"] += 1
    with pytest.raises(ValueError, match=r"intermediate.dense has the shape \(75, 36\)"):
        loaded(trained)


def test_the_product_is_exact_at_the_ends_of_both_ranges():
    random = np.random.default_rng(0)
    rows = random.choice(np.array([0, 255], np.uint8), (5, 301))
    weight = random.choice(np.array([-63, 63], np.int8), (130, 301))
    assert (IntegerProduct(weight)(rows) == rows.astype(int) @ weight.T).all()


def test_a_quantised_value_is_within_half_a_step():
    values = np.random.default_rng(0).normal(size=(4, 150)).astype(np.float32)
    values[1], values[2], values[3] = abs(values[1]), -abs(values[2]), 0
    integers, ranges = np.empty(values.shape, np.uint8), np.empty((4, 2), np.float32)
    bert_loops.quantise(values, integers, ranges)
    step, low = ranges.T[:, :, None]
    assert (abs(low + step * integers - values) <= 0.501 * step).all()
    assert (step[:3, 0] < 1.1 * np.ptp(values[:3], axis=1) / 255).all()


def test_the_activation_is_the_exact_gelu():
    inputs = np.append(np.linspace(-9, 9, 201), [-1e4, 1e4]).astype(np.float32)
    affine, found = np.stack([0 * inputs, 0 * inputs, inputs]), np.empty((1, 203), np.float32)
    sums, ranges = np.zeros((1, 203), np.int32), np.ones((1, 2), np.float32)
    bert_loops.activate(sums, ranges, affine, found, np.empty((1, 203), np.uint8))
    expected = [x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in inputs.tolist()]
    np.testing.assert_allclose(found[0], expected, atol=1e-5)


@pytest.mark.parametrize("kind", BERT_KINDS)
def test_training_without_padding_has_the_gradients_of_transformers(kind, encoder_folder):
    rates = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    network = exported(encoder_folder, kind, **rates)[0].encoder.network
    ids, mask = torch.randint(4, 100, (4, 9)), torch.arange(9) < torch.tensor([[9], [1], [4], [7]])
    weights, found = torch.randn(int(mask.sum()), 36), []
    for training in (False, True):
        output = network.train(training)(ids, ids % 2, mask)[mask]
        found.append([output, *torch.autograd.grad((output * weights).sum(), network.parameters())])
    for expected, packed in zip(*found, strict=True):
        torch.testing.assert_close(packed, expected, atol=1e-4, rtol=1e-3)
