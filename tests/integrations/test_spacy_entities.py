import pytest

import arcspan

spacy = pytest.importorskip("spacy")

from spacy.tokens import Span  # noqa: E402

TEXT = "Mary  Smith's son joined Microsoft in Paris."
TAGS = {"Mary": "B-PER", "Smith": "I-PER", "Microsoft": "B-ORG", "Paris": "B-LOC"}
OURS = [("Mary  Smith", "PER"), ("Microsoft", "ORG"), ("Paris", "LOC")]


@pytest.fixture(scope="module")
def parser():
    return arcspan.load("en-fast", threads=1)


@pytest.fixture
def pipeline(parser, monkeypatch):
    """Makes pipelines whose parser gives `TAGS`, so that no test depends on a model's guess."""

    def pipe(texts, parse=parser.pipe):
        for doc in parse(texts):
            for sentence in doc.sentences:
                sentence.columns.ner = [TAGS.get(form, "O") for form in sentence.columns.form]
            yield doc

    monkeypatch.setattr(parser, "pipe", pipe)
    monkeypatch.setattr("arcspan.api.load_parser", lambda *_, **__: parser)

    def make(*names, **config):
        nlp = spacy.blank("en")
        for name in names:
            own = {"arcspan": config, "span_ruler": {"annotate_ents": True, "overwrite": False}}
            added = nlp.add_pipe(name, config=own.get(name, {}))
            if name == "ner":
                spacy.util.fix_random_seed(0)
                added.add_label("THING")
                nlp.initialize()
            elif name.endswith("ruler"):
                added.add_patterns([{"label": "SURNAME", "pattern": "Smith"}])
        return nlp

    return make


def entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


def test_entities_are_set_unless_switched_off(pipeline):
    doc = pipeline("arcspan")(TEXT)
    assert entities(doc) == OURS and "".join(token.ent_iob_ for token in doc) == "BIIOOOBOBO"
    assert not pipeline("arcspan", entities=False)(TEXT).has_annotation("ENT_IOB")


@pytest.mark.parametrize("ruler", ["entity_ruler", "span_ruler"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_ruler_wins_before_or_after(pipeline, ruler, order):
    doc = pipeline(*[ruler, "arcspan"][::order])(TEXT)
    assert entities(doc) == [("Smith", "SURNAME"), *OURS[1:]]


def test_given_entities_and_blocked_tokens_stay(pipeline):
    nlp = pipeline("arcspan")
    doc = nlp.make_doc(TEXT)
    doc.set_ents([Span(doc, 8, 10, "GPE")], blocked=[doc[6:7]])
    assert entities(nlp(doc)) == [OURS[0], ("Paris.", "GPE")] and doc[6].ent_iob_ == "B"


@pytest.mark.parametrize("order", [1, -1])
def test_a_pipeline_with_a_recogniser_keeps_its_results(pipeline, order):
    nlp = pipeline(*["ner", "arcspan"][::order])
    assert entities(nlp(TEXT)) == entities(nlp.get_pipe("ner")(nlp.make_doc(TEXT)))


def test_a_later_recogniser_can_be_given_the_entities(pipeline):
    assert set(OURS[1:]) <= set(entities(pipeline("arcspan", "ner", entities=True)(TEXT)))


def test_the_bundled_model_finds_entities():
    nlp = spacy.blank("en")
    nlp.add_pipe("arcspan", config={"threads": 1})
    assert entities(nlp("Mary Smith lives in Paris.")) == [("Mary Smith", "PER"), ("Paris", "LOC")]
