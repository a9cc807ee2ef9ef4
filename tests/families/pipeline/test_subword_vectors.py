"""Pretrained subwords as an input of the recurrent encoder."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import toy
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import arcspan
from arcspan.families.pipeline.encoding import all_states
from arcspan.families.pipeline.training.network import PipelineNetwork
from arcspan.kernels.arrays import Sequences
from arcspan.nn.subword_vectors import SubwordTable
from arcspan.parsing.subword_vectors import SubwordCutter, SubwordVectors, joined
from arcspan.store.weights import Weights
from arcspan.training.pretrained_subwords import subwords_for

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def cuts(subwords, scores, words):
    ids, offsets = SubwordCutter(subwords, np.array(scores, np.float32))(words)
    return [[subwords[id] for id in ids[start:end]] for start, end in pairwise(offsets)]


def test_words_are_cut_as_the_tokenizers_library_cuts_them():
    random = np.random.default_rng(0)

    def word(longest):
        return "".join(random.choice(list("abcé"), random.integers(1, longest)))

    found = dict.fromkeys(random.choice(["", "▁"]) + word(5) for _ in range(80))
    subwords = list(dict.fromkeys(["?", *"▁abcé", *found]))
    scores = (-random.uniform(2, 12, len(subwords))).astype(np.float32).tolist()
    library = models.Unigram(list(zip(subwords, scores, strict=True)), 0, False)
    words = [word(14) for _ in range(300)]
    expected = [sorted(subwords[x.id] for x in library.tokenize(f"▁{each}")) for each in words]
    assert list(map(sorted, cuts(subwords, scores, words))) == expected  # "aa a" ties with "a aa"


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("cafe\u0301", ["▁café"]),
        ("CAFÉS", ["▁café", "s"]),
        ("中文", ["中文"]),
        ("，", ["▁", ","]),
        ("café\nxyz", ["▁café", "▁", "?"]),
        ("\u200b", ["▁"]),
        ("\ud800s", ["▁", "?", "s"]),
    ],
)
def test_any_spelling_has_a_subword(word, expected):
    subwords = ["?", "▁", "▁café", "s", "中文", ","]
    assert cuts(subwords, [-9] + [-3] * 5, [word, "s"]) == [expected, ["▁", "s"]]


def test_a_vector_is_the_mean_of_the_earlier_subwords_and_the_last():
    table = np.random.default_rng(0).integers(-127, 128, (4, 16)).astype(np.int8)
    scales = np.array([1, 2, 3, 4], np.float32)
    a, b, c, d = table * scales[:, None]
    found = joined(table, scales, np.array([0, 1, 2, 3]), np.array([0, 3, 4]))
    np.testing.assert_allclose(found, [[*(a + b) / 2, *c], [*d, *d]], rtol=1e-6)


def test_the_kept_subwords_are_the_datas_own_and_then_those_like_them():
    names = [f"▁{kind}{letter}" for kind in "xy" for letter in LETTERS]
    vectors = np.random.default_rng(0).normal(size=(52, 2)).astype(np.float32)
    vectors[:26, 0] += 20
    table = SubwordTable(names, np.full(52, -5, np.float32), vectors)
    kept = subwords_for(table, [f"x{letter}" for letter in LETTERS[:18]] + ["yq"], 27, 16)
    assert kept.subwords[1:] == [*names[:26], "▁yq"]
    assert kept.vectors.shape == (28, 16)


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    subwords = ["<s>", "<pad>", "</s>", "<unk>", "▁", *LETTERS, *(f"▁{x}" for x in LETTERS)]
    tokenizer = Tokenizer(models.Unigram([(x, -4.0) for x in subwords], 3, False))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>")
    wrapped.save_pretrained(folder)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.XLMRobertaConfig(vocab_size=len(subwords), intermediate_size=8, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def test_a_model_with_subwords_trains_parses_and_adapts_without_them(pretrained, tmp_path):
    source = pretrained.rename(tmp_path / "source")
    settings = toy.SMALL | {"recurrent.subwords": str(source), "recurrent.subword_size": 16}
    train = toy.save(tmp_path / "train.conllu", 100)
    nlp = arcspan.train(train=train, output=tmp_path / "model", settings=settings)
    source.rename(pretrained)
    assert "subwords" in nlp.folder.manifest.needs
    assert arcspan.evaluate(nlp, toy.save(tmp_path / "test.conllu", 20, 1))["LAS"] > 90

    damaged = Weights.read(nlp.folder).under("encoder.subwords.")
    damaged.tensors["hidden.weight"] = damaged.tensors["hidden.weight"][:, :16]
    with pytest.raises(ValueError, match="hidden layer has the shape"):
        SubwordVectors(damaged, settings["recurrent.embedding"])

    sequences = Sequences.of([["An", "unheard", "owl", "slept"], ["Zebras", "."]])
    network = PipelineNetwork.rebuild(nlp.folder)
    exported = all_states(list(nlp.annotator.encoder(sequences)))
    np.testing.assert_allclose(exported, all_states(list(network.encode(sequences))), atol=0.1)
    network.encoder.subwords = None
    assert np.abs(exported - all_states(list(network.encode(sequences)))).max() > 0.3

    still = {"training.updates": 1, "training.learning_rate": 1e-9, "tokenizer": "en-fast"}
    again = arcspan.train(
        init=tmp_path / "model", train=train, output=tmp_path / "b", settings=still
    )
    np.testing.assert_allclose(
        all_states(list(again.annotator.encoder(sequences))), exported, atol=0.02
    )


def test_subwords_of_another_kind_are_refused(encoder_folder, tmp_path):
    data = {"train": toy.save(tmp_path / "a.conllu", 5), "output": tmp_path / "model"}
    with pytest.raises(arcspan.ModelError, match="not SentencePiece's"):
        arcspan.train(**data, settings={"recurrent.subwords": str(encoder_folder)})
