"""The text that a tokenizer learns from keeps its labels true, however it is typed and laid out."""

import numpy as np
import pytest
import toy
from formats.samples import sentences_of

import arcspan
from arcspan.training.tokenizer.augmentation import retyped
from arcspan.training.tokenizer.layout import laid_out, phrases_of
from arcspan.training.tokenizer.task import elides
from arcspan.training.tokenizer.tokens import (
    END,
    GLUED,
    INDENT,
    LINE,
    PARAGRAPH,
    SPACE,
    Token,
    Tokens,
)


@pytest.mark.parametrize("seed", range(3))
def test_the_labels_fit_the_text(seed):
    sentences = list(sentences_of(toy.treebank(1500, seed), "conllu"))
    tokens = retyped(Tokens.of(sentences), np.random.default_rng(seed))
    tokens = laid_out(tokens, phrases_of(sentences), seed)
    texts, ends = tokens.texts()
    whole = "".join(texts)
    assert all(whole[end - len(x) : end] == x for x, end in zip(tokens.forms, ends, strict=True))
    assert tokens.closes[np.isin(tokens.gaps, (PARAGRAPH, END))].all()
    at_line_ends = tokens.closes[np.isin(tokens.gaps, (LINE, INDENT))]
    assert 0.2 < at_line_ends.mean() < 0.8


@pytest.mark.parametrize(("gap", "expected"), [(GLUED, True), (SPACE, False)])
def test_a_treebank_says_whether_its_language_elides(gap, expected):
    assert elides(Tokens.from_rows([Token("l'", gap), Token("eau"), Token("coule")])) is expected


@pytest.mark.slow
def test_a_tokenizer_learns_layouts_from_a_treebank_that_has_none(tmp_path):
    (tmp_path / "raw.txt").write_text("the owl watched the river .\n\n" * 50)
    settings = {key: value for key, value in toy.SMALL.items() if key != "tokenizer"} | {
        "training.min_updates": 1,
        "tokenizer.recurrent.embedding": 16,
        "tokenizer.recurrent.hidden": 16,
        "tokenizer.recurrent.layers": 1,
        "tokenizer.recurrent.buckets": 200,
        "tokenizer.training.learning_rate": 0.03,
        "tokenizer.training.updates": 600,
        "tokenizer.training.batch_words": 500,
        "tokenizer.text": [str(tmp_path / "raw.txt")],
        "tokenizer.text_training.updates": 5,
    }
    train = toy.save(tmp_path / "train.conllu", 1500)
    nlp = arcspan.train(train=train, output=tmp_path / "model", settings=settings)
    lines = ["Old Garden", "- quiet river", "- small owls", "the baker painted the\nold kettle ."]
    found = nlp("\n".join(lines)).sentences
    assert [sentence.text for sentence in found] == [" ".join(line.split()) for line in lines]
