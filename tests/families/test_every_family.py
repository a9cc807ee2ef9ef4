"""What every row of the table of families promises. `cases.py` has a case for each."""

import gzip
import json
import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
import safetensors.numpy
import torch
from cli.conftest import command  # noqa: F401
from families.cases import CASES, KINDS, WORD_VECTORS, Case, Rows

import arcspan
from arcspan.formats.validation import validate
from arcspan.parsing.word_features import Featuriser
from arcspan.store.families import FAMILIES, Kind

TEXT = "The old owls painted the river. Zebras!"
CLASSES = {
    Kind.PARSER: arcspan.Parser,
    Kind.LANGUAGE_MODEL: arcspan.LanguageModel,
    Kind.VECTORS: arcspan.Vectors,
    Kind.PREDICTOR: arcspan.Predictor,
}
COMMANDS = {
    Kind.PARSER: ["parse -m {} -t owls", "show -m {} -t owls -o a.svg", "search NP -m {} -t owls"],
    Kind.LANGUAGE_MODEL: ["lm score {} -t owls", "lm next {}", "lm generate {}"],
    Kind.PREDICTOR: ["predict {} -t owls"],
}
READERS = {
    ".gz": lambda content: json.loads(gzip.decompress(content)),
    ".json": json.loads,
    ".safetensors": safetensors.numpy.load,
    ".txt": bytes.decode,
    ".md": bytes.decode,
    ".svg": ElementTree.fromstring,
}
UNPICKLING = ["pickle.load", "pickle.loads", "pickle.Unpickler", "torch.load"]
NETWORKING = ["socket.socket", "socket.create_connection", "socket.getaddrinfo"]


class Trained(NamedTuple):
    family: str
    case: Case
    model: Any
    folder: Path
    dev: Path
    expected: Any = None  # the `predictions` of `model`


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return {kind: write(folder) for kind, write in KINDS.items()}


@pytest.fixture(scope="module")
def train(files, tmp_path_factory):
    @cache
    def once(family):
        case, folder = CASES[family], tmp_path_factory.mktemp("family") / "model"
        data = {"train": files[case.train], "dev": files[case.dev or case.train]}
        with pytest.MonkeyPatch.context() as patched:  # drawing them takes longer than training
            patched.setattr("arcspan.drawing.plots.learning_curves", lambda history: b"<svg/>")
            model = arcspan.train(family, **data, output=folder, settings=case.settings)
        trained = Trained(family, case, model, folder, data["dev"])
        return trained._replace(expected=predictions(trained, model))

    return once


@pytest.fixture(params=FAMILIES)
def trained(request, train):
    return train(request.param)


def predictions(trained, model):
    kind = FAMILIES[trained.family].kind
    if kind == Kind.PARSER:
        return list(model.pipe([TEXT, "", [["owls"]]]))
    if kind == Kind.LANGUAGE_MODEL:
        return model.score_words(TEXT), model.generate("the", length=5)
    if kind == Kind.VECTORS:
        return model.neighbours("cat"), model.values.tolist()
    return list(model.pipe(trained.case.inputs or [TEXT, "", "owls"]))


def refusal(result, status):
    """The one message of a command that failed."""
    errors = [line for line in result.err.splitlines() if line.startswith("Error: ")]
    assert (result.status, result.out, len(errors)) == (status, "", 1), result
    assert result.err.endswith(f"{errors[0]}\n")
    assert "--text-field" not in errors[0]  # which these commands lack
    return errors[0]


def wrong_kinds(case):
    return [kind for kind in KINDS if kind not in (case.train, case.dev, *case.also)]


def test_it_learns_a_tiny_set_and_records_its_scores(trained):
    assert isinstance(trained.model, CLASSES[FAMILIES[trained.family].kind])
    options = {"gold_tokens": True} if isinstance(trained.model, arcspan.Parser) else {}
    report = arcspan.evaluate(trained.model, trained.dev, **options)
    assert trained.case.learnt(report), dict(report)
    (recorded,) = trained.model.folder.manifest.scores.values()
    assert recorded == pytest.approx(dict(arcspan.evaluate(trained.folder, trained.dev)), abs=1e-3)


def test_pytorch_has_the_models_threads_only_while_the_model_runs(trained):
    def note(*_):
        seen.add(torch.get_num_threads())

    seen, before = set(), torch.get_num_threads()
    model = arcspan.load(trained.folder, threads=before + 1)
    assert torch.get_num_threads() == before
    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        predictions(trained, model)
    assert seen == ({before + 1} if FAMILIES[trained.family].runs_with else set())
    assert torch.get_num_threads() == before


def test_copies_pickles_and_threads_predict_the_same(trained, tmp_path):
    copy = arcspan.load(shutil.copytree(trained.folder, tmp_path / "my copy"), threads=1)
    pickled = pickle.dumps(copy)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(predictions, [trained] * 3, [copy] * 3)) == [trained.expected] * 3
    shutil.rmtree(tmp_path / "my copy")
    assert predictions(trained, pickle.loads(pickled)) == trained.expected


@pytest.mark.parametrize(
    "family", [name for name, row in FAMILIES.items() if row.kind == Kind.PARSER]
)
def test_a_parser_gives_whole_trees_to_any_words(train, family, tmp_path):
    sentences = [["owls"], ["(", "Ünknown", "7", "a b"], ["the", "owl", "painted"] * 90]
    for best in (1, 2):
        document = train(family).model(sentences, best=best)
        assert [sentence.columns.form for sentence in document.sentences] == sentences
        assert [sentence.pieced for sentence in document.sentences] == [False, False, True]
        assert all(s.constituency or 0 in s.columns.head for s in document.sentences)
        arcspan.write(document, tmp_path / "a.conllu")
        assert not list(validate(tmp_path / "a.conllu"))


@pytest.mark.parametrize(
    "family", [name for name, row in FAMILIES.items() if row.kind == Kind.PARSER]
)
def test_a_parser_refuses_what_it_cannot_use(train, files, family, tmp_path):
    for single in (None, "owls", b"owls"):
        with pytest.raises(arcspan.UsageError, match="several inputs"):
            train(family).model.pipe(single)
    data = {"train": files[CASES[family].train], "output": tmp_path / "model"}
    with pytest.raises(arcspan.UsageError, match="has no tokenizer"):
        arcspan.train(family, **data, settings={"tokenizer": str(train("ngram").folder)})


@pytest.mark.parametrize(
    "line", [line for lines in COMMANDS.values() for line in lines if "-t owls" in line]
)
def test_a_text_that_is_not_utf8_is_refused_by_every_command(line, command):
    result = command(*line.replace("owls", "caf\udce9").split())
    assert "--text: is not valid UTF-8" in refusal(result, 1)


def test_each_file_of_a_model_is_what_its_name_says(trained):
    for path in trained.folder.iterdir():
        assert path.suffix in READERS
        READERS[path.suffix](path.read_bytes())


def test_a_model_loads_and_runs_without_pickles_or_sockets(trained):
    """The cache of compiled kernels does hold pickles, but the fixture's run has read those."""
    forbidden = mock.Mock(side_effect=AssertionError("a pickle or a socket was used"))
    with ExitStack() as patches:
        for name in UNPICKLING + NETWORKING:
            patches.enter_context(mock.patch(name, forbidden))
        assert predictions(trained, arcspan.load(trained.folder)) == trained.expected
    forbidden.assert_not_called()  # in case its error was caught


@pytest.mark.parametrize("change", ["emptied", "renamed"])
def test_a_model_does_not_depend_on_its_training_configuration(trained, change, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_bytes())
    renamed = {f"old_{key}": value for key, value in manifest["configuration"].items()}
    manifest["configuration"] = renamed if change == "renamed" else {}
    (folder / "model.json").write_text(json.dumps(manifest))
    assert predictions(trained, arcspan.load(folder)) == trained.expected
    if not isinstance(WORD_VECTORS[trained.family], str):
        assert "the" in arcspan.Vectors.read(folder).words


def test_training_refuses_each_wrong_kind_of_data(trained, files, command, tmp_path):
    for kind in wrong_kinds(trained.case):
        result = command("train", trained.family, "--train", str(files[kind]), "-o", "model")
        assert files[kind].name in refusal(result, 1)
        assert not list(tmp_path.glob("model*")), kind


def test_evaluation_refuses_each_wrong_kind_of_data(trained, files, command):
    for kind in wrong_kinds(trained.case):
        result = command("evaluate", str(trained.folder), str(files[kind]))
        assert files[kind].name in refusal(result, 1)


def test_a_damaged_file_is_named(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "my model")
    for name in ["model.json", *trained.model.folder.manifest.checksums]:
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[:-2])
        with pytest.raises(arcspan.ModelError, match=f"my model.*{name}"):
            arcspan.load(folder)
        (folder / name).unlink()
        with pytest.raises(arcspan.ModelError, match=f"my model.*{name}"):
            arcspan.load(folder)
        (folder / name).write_bytes(content)


def test_a_manifest_that_was_changed_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "my model")
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["labels"]["tags"] = ["new"]
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(arcspan.ModelError, match="my model is damaged"):
        arcspan.load(folder)


def test_commands_for_another_kind_of_model_say_what_it_is(trained, command):
    own = FAMILIES[trained.family].kind
    for kind, lines in COMMANDS.items():
        for line in lines * (kind != own):
            if trained.family == "sentiment" and line.startswith("show"):  # it colours trees
                continue
            result = command(*(part.format(trained.folder) for part in line.split()))
            assert refusal(result, 2).endswith(f"is {own}, and this needs {kind}")


def analyses_of_scrambled_words(model):
    """The toy grammars do not cover these, so the best first step is often not the best path's."""
    words = ["One", "the", "old", "quiet", "owl", "baker", "sailor", "paints", "followed", "."]
    sentences = [random.Random(seed).choices(words, k=16) for seed in range(20)]
    if isinstance(model, arcspan.Parser):
        parsed = model(sentences).sentences
        return [(s.columns.head, s.columns.deprel, str(s.constituency)) for s in parsed]
    return [found["translation"] for found in model.pipe(map(" ".join, sentences))]


def test_a_beam_changes_the_search_or_is_refused(trained):
    if not FAMILIES[trained.family].has_beam:
        with pytest.raises(arcspan.UsageError, match="a beam needs"):
            arcspan.load(trained.folder, beam=3)
        return
    narrow, wide = (arcspan.load(trained.folder, beam=beam) for beam in (1, 8))
    found = analyses_of_scrambled_words(wide)
    assert found != analyses_of_scrambled_words(narrow)
    assert found == analyses_of_scrambled_words(pickle.loads(pickle.dumps(wide)))


def stored_word_vectors(folder, where):
    """Read from the model's files, without the family's own code."""
    if (folder / "vocabulary.txt").exists():  # a language model's, after <unk> and </s>
        words = (folder / "vocabulary.txt").read_text("utf-8").split("\n")[2:]
    else:
        words = json.loads((folder / "vocabulary.json").read_bytes())
    tensors = safetensors.numpy.load_file(folder / "weights.safetensors")
    table = tensors[where.tensor]
    if table.dtype == np.int8:
        table = table * tensors[f"{where.tensor}_scale"][:, None]
    if isinstance(where, Rows):
        return words, table[where.first : where.first + len(words)]
    return words, table[Featuriser(words, where.buckets)(words)].sum(axis=1)


def test_its_word_vectors_are_its_weights_or_their_lack_is_explained(trained, command):
    result, where = command("vectors", "export", str(trained.folder)), WORD_VECTORS[trained.family]
    if isinstance(where, str):
        assert f"has no vectors for words: {where}" in refusal(result, 2)
        return
    assert result.status == 0
    words, values = stored_word_vectors(trained.folder, where)
    rows = [line.split(" ") for line in result.out.splitlines()[1:]]
    assert [row[0] for row in rows] == words and "the" in words
    np.testing.assert_allclose(np.float32([row[1:] for row in rows]), values, atol=1e-6)
