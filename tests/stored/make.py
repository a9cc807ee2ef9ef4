"""Store tiny models, a checkpoint and documents of a release, with what it gives for them.

    PYTHONPATH=RELEASE/src:tests python tests/stored/make.py

RELEASE is a checkout of the release. Run this once for each release that changes a stored format;
the folder that it makes is named after the version, and is never made again.
"""

import json
import shutil
import string
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import torch
import toy
import toy_scenes
import transformers
from families.cases import CASES, KINDS
from formats.samples import CONLLU
from stored import observe

import arcspan
from arcspan.training import loop

TOKENIZER = {
    "recurrent": {"embedding": 8, "hidden": 8, "layers": 1, "buckets": 50},
    "training": {"updates": 120, "batch_words": 150, "learning_rate": 0.02, "evaluations": 1},
}
PIPELINE = toy.SMALL | {"tokenizer": TOKENIZER, "recurrent.embedding": 16, "recurrent.hidden": 12}
PIPELINE |= {"recurrent.buckets": 100, "heads.tag": 16, "heads.arc": 12, "heads.span": 12}
# Without dropout, the last updates do not depend on PyTorch's random numbers.
RESUMED = PIPELINE | {f"recurrent.{x}dropout": 0.0 for x in ("", "word_", "affix_")}
RESUMED |= {"training.updates": 60, "training.schedule": "constant", "training.evaluations": 1}
RESUMED |= {"training.learning_rate": 0.01}
STOPPED_AT = 57
CHANGES = {
    "perceptron": {"bits": 12},
    "cvg": {"training": {"updates": 20, "learning_rate": 0.05, "batch_words": 150}},
    "seq2seq": {"embedding": 16, "hidden": 24, "buckets": 50},
    "translation": {"embedding": 16, "hidden": 24},
    "sentiment": {"parser": "pipeline", "training.updates": 15},
    "factoid": {"parser": "pipeline", "encoder": "encoder", "training.updates": 5},
    "scene": {"training": toy_scenes.SETTINGS["training"] | {"updates": 15}},
}


def treebank(count, seed):
    """The toy language, with no space before a full stop."""
    lines = toy.treebank(count, seed).split("\n")
    for at, line in enumerate(lines):
        if "\tpunct\t" in line:
            lines[at - 1] = lines[at - 1].removesuffix("_") + "SpaceAfter=No"
    return "\n".join(lines)


def questions():
    """The answer is the noun that does the following, painting or watching."""
    for noun in toy.NOUNS[:5]:
        for verb, other in zip(toy.VERBS, toy.NOUNS[4:], strict=True):
            clues = [f"the {noun} {verb}ed the {other}.", f"the old {noun}s {verb}ed the river."]
            yield json.dumps({"answer": noun, "sentences": clues}) + "\n"


def save_encoder(folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "the", "##ed", *toy.NOUNS]
    pieces += [*toy.VERBS, *string.ascii_lowercase, *(f"##{x}" for x in string.ascii_lowercase)]
    transformers.BertTokenizer(vocab={x: at for at, x in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 40}
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)


def train_models():
    """Into the working folder, so that every path in a model is relative."""
    files = {kind: write(Path()) for kind, write in KINDS.items()}
    files["questions"].write_text("".join(questions()), "utf-8")
    # Trees that the grammar alone gets wrong, so that the network over it has something to learn.
    trees = toy.brackets(60).splitlines(keepends=True)
    Path("cvg.trees").write_text("".join(x.replace("VP", "OP") if "owl" in x else x for x in trees))
    Path("train.conllu").write_text(treebank(60, 0), "utf-8")
    # Some wrong annotation, so that the confidences have something to be fitted to.
    wrong = treebank(15, 2).replace("\tobj\t", "\tnsubj\t").replace("(VP", "(NP")
    Path("dev.conllu").write_text(treebank(60, 1) + wrong, "utf-8")
    save_encoder("encoder")
    both = {"train": "train.conllu", "dev": "dev.conllu"}
    arcspan.train(**both, output="pipeline", settings=PIPELINE)
    settings = {"encoder": "encoder", "training.pretrained_learning_rate": 5e-3}
    settings |= {"tokenizer": "pipeline", "training.min_updates": 300}
    arcspan.train(**both, output="transformer", settings=PIPELINE | settings)
    for family, case in CASES.items():
        if family != "pipeline":
            settings = case.settings | CHANGES.get(family, {})
            if family not in observe.KINDS:
                settings["tokenizer"] = "pipeline"
            data = "cvg.trees" if family == "cvg" else files[case.train]
            arcspan.train(family, train=data, output=family, settings=settings)
    return ["transformer", *CASES]


def stop_a_run(options):
    """Its seed is not the stated one, so that only the checkpoint leads to its result."""
    save, seed = loop.Trainer._save, torch.manual_seed

    def save_and_stop(trainer, stage, optimiser, state):
        save(trainer, stage, optimiser, state)
        if stage.name == "training" and state.step == STOPPED_AT:
            raise KeyboardInterrupt

    with (
        patch.object(loop, "CHECKPOINT_SECONDS", 0),
        patch.object(loop.Trainer, "_save", save_and_stop),
        patch.object(torch, "manual_seed", lambda given: seed(given + 1)),
        suppress(KeyboardInterrupt),
    ):
        arcspan.train(**options)


def save_documents(folder):
    record = {"id": "first", "text": observe.TEXT, "stars": 4, "place": "Tromsø", "tags": ["a"]}
    Path("records.jsonl").write_text(json.dumps(record) + "\n", "utf-8")
    Path("sample.conllu").write_text(CONLLU, "utf-8")
    nlp = arcspan.load("pipeline")
    found = [*nlp.pipe(arcspan.read("records.jsonl")), *arcspan.read("sample.conllu")]
    found.append(nlp(observe.CLUES[0], best=2))
    for name in ("documents.jsonl", "documents.parquet"):
        arcspan.write(found, folder / name)
        yield name, observe.documents(folder / name)


def main():
    folder = Path(__file__).resolve().parent / arcspan.__version__
    data, run = folder / "data", folder / "run"
    for made in (folder, data, run):
        made.mkdir()
    (data / "picture.png").write_bytes(toy_scenes.png(toy_scenes.scene(9)[0]))
    trees = "(2 (2 (2 The) (2 plot)) (2 (2 (2 is) (2 (2 not) (2 {}))) (2 .)))\n"
    (data / "opinions.trees").write_text(trees.format("dull") + trees.format("wordy"), "utf-8")
    expected, unread = {}, {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in train_models():
            shutil.copytree(name, folder / "models" / name, ignore=shutil.ignore_patterns("*.svg"))
            expected[name] = observe.model_output(name, arcspan.load(name), data)
            unread[name] = observe.unread_tensors(Path(name), data, Path("changed"))
        expected["unread"] = unread
        expected |= save_documents(folder)
        options = {"train": "train.conllu", "output": "model", "settings": RESUMED}
        stop_a_run(options)
        shutil.copytree("model.training", run / "model.training")
        shutil.copy("train.conllu", run)
        (run / "options.json").write_text(json.dumps(options, indent=1) + "\n", "utf-8")
        resumed = arcspan.train(**options, resume=True)
        expected["resumed"] = observe.model_output("pipeline", resumed, data)
    (folder / "expected").mkdir()
    for name, output in expected.items():
        text = json.dumps(output, indent=1, ensure_ascii=False) + "\n"
        (folder / "expected" / f"{name}.json").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
