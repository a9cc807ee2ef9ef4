"""Models by name: bundled, in a folder, in an installed package, or not there."""

import json
import pickle
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import toy
from cli.conftest import command  # noqa: F401
from model_packages import STORED, install  # noqa: F401

import arcspan
from arcspan.datasets.languages import LANGUAGES, TREEBANKS
from arcspan.datasets.ud import Treebank
from arcspan.store.finding import find_model, named_models
from arcspan.store.folder import ModelFolder
from arcspan.store.packages import PACKAGED_LANGUAGES

TEXT = "the old owls followed the baker ."
SHIPPED = Path(__file__).parents[2] / "languages" / "src" / "arcspan_languages"


@pytest.fixture
def pt(install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return install("arcspan-languages", {"pt": "pipeline"}) / "pt"


def refusal(model):
    with pytest.raises(arcspan.ModelError) as raised:
        arcspan.load(model)
    return str(raised.value)


def test_the_shipped_models_are_found():
    folders = sorted(path.parent.name for path in SHIPPED.glob("*/model.json"))
    if not folders or not find_spec("arcspan_languages"):
        pytest.skip("the models of ./languages are not installed")
    assert folders == list(PACKAGED_LANGUAGES)
    for code in folders:
        assert ModelFolder.open(LANGUAGES[code]).reference == f"arcspan-languages:{code}"


def test_a_package_s_model_is_found_by_its_name_and_its_language(pt):
    for name in ("pt", "por", "Portuguese", "PT", "arcspan-languages:pt"):
        assert find_model(name) == pt
    assert find_model(Path("pt")) is find_model("./pt") is find_model("pt-big") is None
    expected = arcspan.load(STORED / "pipeline")(TEXT).to_conllu()
    assert pickle.loads(pickle.dumps(arcspan.load("pt")))(TEXT).to_conllu() == expected


def test_a_language_takes_the_model_that_is_named_after_it(install):
    package = install("acme", dict.fromkeys(["de-news", "no_ner", "fi", "fi-big"], "pcfg"))
    assert find_model("german") == find_model("ger") == find_model("deu") == package / "de-news"
    assert find_model("finnish") == package / "fi"
    assert find_model("norwegian") is None


def test_english_and_paths_need_no_search_of_packages(monkeypatch):
    monkeypatch.delattr("importlib.metadata.distributions")
    for name in ("en-fast", "en", "eng", "English"):
        assert ModelFolder.open(name).reference == "en-fast"
    monkeypatch.chdir(STORED)
    for path in ("pcfg", "./pcfg", STORED / "pcfg"):
        assert ModelFolder.open(path).reference == str(STORED / "pcfg")


@pytest.mark.parametrize("name", ["pt", "portuguese", "en"])
def test_the_user_s_own_folder_wins(pt, tmp_path, name):
    shutil.copytree(STORED / "pcfg", name)
    assert ModelFolder.open(name).reference == str(tmp_path / name)
    Path(name, "model.json").write_text("{")
    assert "is damaged" in refusal(name)


def test_a_reference_does_not_depend_on_the_working_folder(pt):
    reference = ModelFolder.open("pt").reference
    shutil.copytree(STORED / "pcfg", "pt")
    assert ModelFolder.open(reference).path == pt


def test_texts_of_that_name_hide_nothing_and_a_file_of_vectors_is_read(pt, command):
    Path("pt").mkdir()
    Path("pt/a.txt").write_text(TEXT)
    assert command("parse", "-m", "pt", "pt").out.count("\towls\t") == 1
    shutil.rmtree("pt")
    Path("pt").write_text(TEXT)
    assert arcspan.load("pt").folder.path == pt
    Path("pt").write_text("2 2\no 1 0\nvento 0 1\n")
    assert arcspan.load("pt").words == arcspan.Vectors.read("pt").words == ["o", "vento"]


def test_workers_load_what_the_command_found(pt, command):
    Path("a.txt").write_text(TEXT)
    packaged = command("parse", "-m", "pt", "a.txt")
    assert command("parse", "-m", "pt", "a.txt", "-j", "2") == packaged
    assert packaged.status == 0


def test_training_starts_from_a_package_s_model_and_leaves_it(pt, command):
    toy.save(Path("mine.conllu"), 10)
    before = {path: path.read_bytes() for path in pt.iterdir()}
    line = "train --init pt --teacher pt --train mine.conllu -o pt --set training.updates=1"
    status, _, err = command(*line.split(), "--set", "distillation.updates=1")
    assert status == 0 and "no longer arcspan-languages:pt" in err
    assert ModelFolder.open("pt").manifest.configuration["init"] == "pt"
    assert "the installed model is arcspan-languages:pt" in command("models").err
    refused = command("parse", "-t", TEXT, "--to", "conllu", "-o", str(pt / "lemmas.json"))
    assert "is part of a model" in refused.err
    assert {path: path.read_bytes() for path in pt.iterdir()} == before


def test_a_clash_has_one_winner_and_the_others_keep_their_full_names(pt, install, caplog):
    zeta = install("Zeta", {"pt": "pcfg", "x": "pcfg"})
    acme = install("acme", {"pt": "pcfg", "x": "pcfg", "en-fast": "pcfg"})
    assert find_model("en-fast").parent.name == "pretrained" and not caplog.text
    assert find_model("portuguese") == pt
    assert "using arcspan-languages:pt, not acme:pt or zeta:pt" in caplog.text
    assert (find_model("x"), find_model("zeta:x")) == (acme / "x", zeta / "x")
    installed = [name for name, model in named_models().items() if model.package]
    assert installed == ["pt", "acme:en-fast", "acme:pt", "x", "zeta:pt", "zeta:x"]


@pytest.mark.parametrize("entry", ["no equals sign", "x = gone", "x = json", "x = os", "x = ."])
def test_a_broken_package_harms_no_other(pt, install, command, caplog, entry):
    install("acme", {}, entry)
    assert find_model("pt") == pt and not caplog.text
    status, out, err = command("models")
    assert status == 0 and "\npt " in out and "the package acme cannot be found" in err


def test_the_list_leaves_out_a_model_that_is_too_new(pt, install, command):
    (install("acme", {"new": "pcfg"}) / "new/model.json").write_text('{"format": 99}')
    status, out, err = command("models")
    assert status == 0 and "\npt " in out and "acme:new has format 99" in err
    assert "the installed ones pt, new" in refusal("nothing")


@pytest.mark.parametrize("name", ["sv", "Swedish", "arcspan-languages:sv"])
def test_a_packaged_language_is_answered_with_the_command_that_installs_it(install, name):
    assert f'\n  "{sys.executable}" -m pip install ./languages' in refusal(name)


def test_the_command_names_the_repository_that_arcspan_came_from(install):
    record = install("arcspan", {}, "").with_name("arcspan-1.0.dist-info")
    origin = {"url": "https://example.org/a.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    assert refusal("ja").endswith(' "git+https://example.org/a.git@abc#subdirectory=languages"')


def test_another_language_is_answered_with_the_commands_that_train_it(pt):
    commands = (
        "\n  arcspan data fetch ud/de_gsd\n  arcspan train --train ud/de_gsd --minutes 20 -o "
    )
    assert all(refusal(name).endswith(f"{commands}de") for name in ("de", "german", "ger"))
    Path("de").mkdir()
    assert refusal("de").endswith(f"{commands}de-model")
    assert "--train ud/gor_bungololombi/test.conllu.gz " in refusal("Gorontalo")
    assert "Old Church Slavonic" in refusal("old church slavonic")
    for name in (Path("de"), "./de", "fy"):
        assert "the bundled models are" in refusal(name)


def test_every_suggested_treebank_can_be_named_to_fetch():
    from arcspan.store.missing import how_to_get

    for code in TREEBANKS.keys() - PACKAGED_LANGUAGES:
        *_, name = shlex.split(how_to_get(code).splitlines()[-2])
        assert Treebank.named(name).repository.startswith(f"UD_{LANGUAGES[code]}-")


@pytest.mark.parametrize("model", [None, 3, b"en-fast", ["en-fast"]])
def test_what_is_neither_a_name_nor_a_path_is_refused(model):
    for call in (arcspan.load, lambda model: arcspan.evaluate(model, "gold.conllu")):
        with pytest.raises(arcspan.UsageError, match="a model is a name"):
            call(model)
