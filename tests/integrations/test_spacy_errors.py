"""The component's error handler."""

import pickle

import pytest

import arcspan

spacy = pytest.importorskip("spacy")
from spacy.util import ignore_error, raise_error  # noqa: E402

from arcspan.integrations import spacy as integration  # noqa: E402

TEXTS = ["Dogs bark.", "BAD", "Cats purr.", "Owls hunt.", "BAD again", "Fish swim."]
GOOD = [(text, number) for number, text in enumerate(TEXTS) if "BAD" not in text]


@pytest.fixture(params=["cut_sentences", "annotate"])
def nlp(request, monkeypatch):
    """A pipeline that fails on some texts, while it parses a batch or annotates a document."""
    step = getattr(integration, request.param)

    def failing(doc, *others):
        if "BAD" in doc.text:
            raise RuntimeError(doc.text)
        return step(doc, *others)

    monkeypatch.setattr(integration, request.param, failing)
    nlp = spacy.blank("en")
    nlp.add_pipe("arcspan", name="syntax", config={"model": "en-greedy", "threads": 1})
    return nlp


def parsed(nlp, **options):
    found = nlp.pipe(((text, k) for k, text in enumerate(TEXTS)), as_tuples=True, **options)
    return [(doc.text, number) for doc, number in found if doc.has_annotation("DEP")]


def test_an_error_is_raised_by_default(nlp):
    assert nlp.get_pipe("syntax").get_error_handler() is raise_error
    with pytest.raises(RuntimeError, match="BAD"):
        nlp("BAD")
    docs = nlp.pipe(TEXTS)
    assert next(docs).text == TEXTS[0]
    with pytest.raises(RuntimeError, match="BAD"):
        next(docs)


def test_the_handler_gets_each_bad_document_once(nlp):
    calls, own = [], nlp.get_pipe("syntax")
    nlp.set_error_handler(lambda *call: calls.append(call))
    assert parsed(nlp) == GOOD
    assert nlp("BAD call").text == "BAD call" and own(nlp.make_doc("BAD own")).text == "BAD own"
    assert [(name, pipe, [x.text for x in docs], str(x)) for name, pipe, docs, x in calls] == [
        ("syntax", own, [text], text) for text in ("BAD", "BAD again", "BAD call", "BAD own")
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_handler_survives_pickling_and_workers(nlp):
    nlp.get_pipe("syntax").set_error_handler(ignore_error)
    assert parsed(pickle.loads(pickle.dumps(nlp)), n_process=2, batch_size=3) == GOOD


def test_a_missing_model_is_not_ignored(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("arcspan", config={"model": str(tmp_path / "absent")})
    nlp.set_error_handler(ignore_error)
    for action in (nlp.initialize, lambda: list(nlp.pipe(TEXTS))):
        with pytest.raises(arcspan.ModelError):
            action()
