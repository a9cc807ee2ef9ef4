"""Small models of each transition-based family, trained on a made-up language."""

import random
from functools import cache

import pytest
import torch

import arcspan

NOUNS, VERBS = ["cat", "dog", "bird", "fox", "owl"], ["watch", "lift", "call", "follow"]
TINY = {
    "tagger": {"embedding": 16, "hidden": 24, "buckets": 200, "folds": 2},
    "training": {"epochs": 1, "min_updates": 120, "batch_words": 150, "evaluations": 1},
}
TAGGER = {"epochs": 1, "min_updates": 150, "batch_words": 150, "evaluations": 1}
SIZES = {
    "chen-manning": {
        "embedding": 8,
        "hidden": 40,
        "dropout": 0.1,
        "training.learning_rate": 0.05,
    },
    "perceptron": {"bits": 16, "beam": 2, "training.min_updates": 20},
    "recursive-transition": {
        "embedding": 8,
        "tree": 24,
        "hidden": 40,
        "training.learning_rate": 0.02,
    },
}


def made_up_sentence(rng):
    """`The old cats watched a fox today .`; a final `with ...` crosses the verb to its subject."""

    def phrase(name, head, relation):
        noun, plural = rng.choice(NOUNS), rng.random() < 0.5
        article = rng.choice(["the", "this"])
        words = [(None, article, article, "DET", "DT", name, "det")]
        words += [(None, "old", "old", "ADJ", "JJ", name, "amod")] * rng.randrange(3)
        form, xpos = (noun + "s", "NNS") if plural else (noun, "NN")
        return [*words, (name, form, noun, "NOUN", xpos, head, relation)]

    verb = rng.choice(VERBS)
    words = [
        *phrase("subject", "verb", "nsubj"),
        ("verb", verb + "ed", verb, "VERB", "VBD", 0, "root"),
    ]
    if rng.random() < 0.6:
        words += phrase("object", "verb", "obj")
    if rng.random() < 0.3:
        words += [(None, "with", "with", "ADP", "IN", "late", "case")]
        words += phrase("late", "subject", "nmod")
    words += [(None, ".", ".", "PUNCT", ".", "verb", "punct")]
    ids = {word[0]: index for index, word in enumerate(words, 1)} | {0: 0}
    return "".join(
        f"{index}\t{form}\t{lemma}\t{upos}\t{xpos}\t_\t{ids[head]}\t{relation}\t_\t_\n"
        for index, (_, form, lemma, upos, xpos, head, relation) in enumerate(words, 1)
    )


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("transitions"), random.Random(0)
    for name, count in (("train", 120), ("dev", 30)):
        text = "".join(made_up_sentence(rng) + "\n" for _ in range(count))
        (folder / f"{name}.conllu").write_text(text)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield folder
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def train(files, tmp_path_factory):
    """Train a small model. The first one trains the tokenizer that the others borrow."""

    def run(family, settings=None, **options):
        tokenizer = {"training": TAGGER, "recurrent": {"embedding": 8, "hidden": 8, "buckets": 100}}
        lender = files / "chen-manning"
        config = TINY | {"tokenizer": str(lender) if lender.exists() else tokenizer}
        settings = SIZES[family] | {"tagger.training": TAGGER} | (settings or {})
        defaults = {"train": files / "train.conllu", "dev": files / "dev.conllu"}
        options = {"output": tmp_path_factory.mktemp("model"), **defaults} | options
        return arcspan.train(family, config=config, settings=settings, **options)

    run("chen-manning", output=files / "chen-manning")
    return run


@pytest.fixture(scope="package")
def model(files, train):
    """The folder of each family's model."""

    @cache
    def trained(family):
        if not (files / family).exists():
            train(family, output=files / family)
        return files / family

    return trained
