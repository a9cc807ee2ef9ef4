"""What every row of the table of families promises. `cases.py` has a case for each."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import torch
from cli.conftest import command  # noqa: F401
from families.cases import CASES, KINDS, Case

import arcspan
from arcspan.api import FAMILIES, LANGUAGE_MODEL, PARSER, PREDICTOR, VECTORS
from arcspan.formats.validation import validate

TEXT = "The old owls painted the river. Zebras!"
CLASSES = {
    PARSER: arcspan.Parser,
    LANGUAGE_MODEL: arcspan.LanguageModel,
    VECTORS: arcspan.Vectors,
    PREDICTOR: arcspan.Predictor,
}
COMMANDS = {
    PARSER: ["parse -m {} -t owls", "show -m {} -t owls -o a.svg", "search NP -m {} -t owls"],
    LANGUAGE_MODEL: ["lm score {} -t owls", "lm next {}", "lm generate {}"],
    PREDICTOR: ["predict {} -t owls"],
}


class Trained(NamedTuple):
    family: str
    case: Case
    model: Any
    folder: Path
    dev: Path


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
            patched.setattr("arcspan.training.curves.learning_curves", lambda history: b"")
            model = arcspan.train(family, **data, output=folder, settings=case.settings)
        return Trained(family, case, model, folder, data["dev"])

    return once


@pytest.fixture(params=FAMILIES)
def trained(request, train):
    return train(request.param)


def predictions(trained, model):
    kind = FAMILIES[trained.family].kind
    if kind == PARSER:
        return list(model.pipe([TEXT, "", [["owls"]]]))
    if kind == LANGUAGE_MODEL:
        return model.score_words(TEXT), model.generate("the", length=5)
    if kind == VECTORS:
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
    expected = predictions(trained, trained.model)
    copy = arcspan.load(shutil.copytree(trained.folder, tmp_path / "my copy"), threads=1)
    pickled = pickle.dumps(copy)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(predictions, [trained] * 3, [copy] * 3)) == [expected] * 3
    shutil.rmtree(tmp_path / "my copy")
    assert predictions(trained, pickle.loads(pickled)) == expected


@pytest.mark.parametrize("family", [name for name, row in FAMILIES.items() if row.kind == PARSER])
def test_a_parser_gives_whole_trees_to_any_words(train, family, tmp_path):
    sentences = [["owls"], ["(", "Ünknown", "7", "a b"], ["the", "owl", "painted"] * 90]
    for best in (1, 2):
        document = train(family).model(sentences, best=best)
        assert [sentence.columns.form for sentence in document.sentences] == sentences
        assert [sentence.pieced for sentence in document.sentences] == [False, False, True]
        assert all(s.constituency or 0 in s.columns.head for s in document.sentences)
        arcspan.write(document, tmp_path / "a.conllu")
        assert not list(validate(tmp_path / "a.conllu"))


@pytest.mark.parametrize("family", [name for name, row in FAMILIES.items() if row.kind == PARSER])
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


def test_a_model_is_data(trained):
    suffixes = {path.suffix for path in trained.folder.iterdir()}
    assert suffixes <= {".json", ".safetensors", ".txt", ".md", ".svg"}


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


def test_a_beam_is_taken_or_refused(trained):
    if FAMILIES[trained.family].has_beam:
        wide = arcspan.load(trained.folder, beam=3)
        assert predictions(trained, pickle.loads(pickle.dumps(wide))) == predictions(trained, wide)
    else:
        with pytest.raises(arcspan.UsageError, match="a beam needs"):
            arcspan.load(trained.folder, beam=3)


def test_its_embeddings_are_listed_or_their_lack_is_explained(trained, command):
    result = command("vectors", "export", str(trained.folder))
    if result.status:
        assert "has no vectors for words" in refusal(result, 2)
    else:
        assert "\nthe " in result.out
