"""Requests that name a language, as UDPipe's clients do."""

import sys
from unittest.mock import Mock

import pytest
from cli.conftest import command  # noqa: F401
from model_packages import STORED, install  # noqa: F401

import arcspan

NAMES = {
    "en-fast": "en eng english english-ewt english-ewt-ud-2.15-241121 en_gum-ud-2.15-241121",
    "pt": "pt por portuguese Portuguese portuguese-bosque portuguese-bosque-ud-2.15-241121 "
    "pt_bosque portuguese-ud-1.2-160523",
    "zh": "zh zho chi chinese zh-hans chinese-gsdsimp-ud-2.15-241121 zh_gsd",
    "ja": "ja jpn japanese japanese-gsd-ud-2.15-241121",
    "ko": "ko kor korean korean-kaist-ud-2.15-241121",
    "tr": "tr tur turkish turkish-boun-ud-2.15-241121",
    "sv": "sv swe swedish swedish-talbanken-ud-2.15-241121",
    "da": "da dan danish danish-ddt-ud-2.15-241121",
    "fi_tdt": "fi fin finnish",
}
ABSENT = (
    "de german ger german-gsd-ud-2.15-241121 de_gsd norwegian classical_chinese-kyoto-ud-2.15 lzh "
    "turkish_german-sagt swedish_sign_language-sslc old_english-cairo turkish_new-x pt-big port"
)


@pytest.fixture(scope="module")
def client(serving):
    with serving(dict.fromkeys([*NAMES, "no_ner"], arcspan.load(STORED / "pipeline"))) as client:
        yield client


def test_udpipe_s_names_find_the_model_of_their_language(client):
    for id, names in NAMES.items():
        for name in names.split():
            assert client.post("/process", data={"data": "", "model": name}).json()["model"] == id
    assert client.post("/parse", json={"text": "", "model": "por"}).json()["model"] == "pt"
    assert list(client.get("/models").json()["models"]) == [*NAMES, "no_ner"]


def test_no_other_language_s_model_answers(client):
    for name in ABSENT.split():
        answer = client.post("/process", data={"data": "", "model": name})
        assert (answer.status_code, "there is no model" in answer.text) == (400, True), name


def test_by_default_every_installed_parser_that_loads_is_served(command, install, monkeypatch):
    package = install("acme", {"pt": "pipeline", "words": "glove", "damaged": "pipeline"})
    (package / "damaged/tokenizer.json").write_text("{}")
    monkeypatch.setattr("arcspan.cli.serve._load", lambda *_: {"en-fast": Mock()})
    monkeypatch.setattr("arcspan.server.running.make_server", lambda app: Mock())
    monkeypatch.setattr("arcspan.cli.serve.gc", Mock())
    monkeypatch.setattr(sys, "setswitchinterval", Mock())
    status, _, err = command("serve", "--port", "0")
    assert status == 0 and "Serving en-fast, pt at" in err and "Not serving damaged" in err
    assert "Serving en-fast at" in command("serve", "--port", "0", "-m", "en-fast").err
