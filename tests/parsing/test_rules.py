"""The rules against the official validator, and the bundled networks when they are given all."""

import io
import random
from functools import cache

import msgspec
import numpy as np
import pytest
from udtools.incident import Error
from udtools.validator import Validator

import arcspan
from arcspan.document import Columns, Document, Sentence
from arcspan.families.pipeline.heads.tags import COMBINED
from arcspan.formats.conllu_writer import format_sentence
from arcspan.formats.options import WriteOptions
from arcspan.kernels.arrays import Sequences
from arcspan.kernels.matmul import Rows
from arcspan.parsing.rules import BITS, NO_LEMMA, Rules, obeyed
from arcspan.store.folder import ModelFolder
from arcspan.store.loading import FoundModel

RELATIONS = """det nummod advmod expl aux cop case mark cc punct punct punct fixed conj flat
goeswith appos nsubj nsubj:outer csubj obj obl nmod clf acl reparandum dep"""
UPOS = "NOUN PROPN PRON DET NUM ADJ ADV AUX VERB ADP PART PUNCT PUNCT SYM X INTJ CCONJ"
FEATS = [None, None, "ExtPos=ADV", "Polarity=Neg", "Poss=Yes", "Typo=Yes"]
WORDS = "the dog cat is was has of to and , , . ( ) he it saw gave not very such as well least at"
TAGS = ["NOUN NN Number=Sing", "AUX MD VerbForm=Fin", "ADV RB _", "ADP IN _", "PUNCT , _"]


@cache
def validator():
    return Validator(lang="ud", level=3, output=None)


def errors(sentences):
    text = "".join(format_sentence(sentence, WriteOptions()) for sentence in sentences)
    state = validator().validate_file_handle(io.StringIO(text))
    found = [x.testid for x in state.error_tracker if isinstance(x, Error) and x.level == 3]
    return sorted(found)


def random_sentence(chance):
    size = chance.randint(2, 5)
    columns = Columns.of(["a"] * size, chance.choices([None, "SpaceAfter=No"], k=size))
    order = chance.sample(range(size), size)
    for place, word in enumerate(order):
        columns.head[word] = 1 + chance.choice(order[:place]) if place else 0
        columns.deprel[word] = chance.choice(RELATIONS.split()) if place else "root"
        columns.upos[word], columns.feats[word] = chance.choice(UPOS.split()), chance.choice(FEATS)
        if columns.deprel[word] == "punct":
            columns.upos[word], columns.feats[word] = "PUNCT", None
    columns.feats[order[0]] = "Number=Sing"
    return Sentence(columns, ["# sent_id = 1", "# text = a"])


def test_a_tree_breaks_a_rule_when_the_validator_rejects_it():
    chance, rules, valid = random.Random(0), Rules(BITS), 0
    for _ in range(1500):
        sentence = random_sentence(chance)
        found = errors([sentence])
        assert bool(rules.broken([sentence.columns]).any()) == bool(found), sentence.columns
        valid += not found
    assert 100 < valid < 1400


def clause(*relations):
    columns = Columns.of(["a"] * (1 + len(relations)))
    columns.head, columns.deprel = [0] + [1] * len(relations), ["root", *relations]
    return Sentence(columns)


@pytest.mark.parametrize(("faulty", "kept"), [(0, True), (2, True), (30, False)])
def test_a_rule_is_kept_if_the_treebank_seldom_breaks_it(faulty, kept):
    names = obeyed([clause("nsubj", "obj")] * 1000 + [clause("obj", "obj")] * faulty)
    assert ("too-many-objects" in names, "too-many-subjects" in names) == (kept, True)


def test_a_rule_about_tags_is_dropped_without_them():
    assert "rel-upos-det" not in obeyed([clause("det")] * 5)


@cache
def obeying(name):
    folder, rules = ModelFolder.open(name), [*BITS, NO_LEMMA]
    network = dict(folder.manifest.network)
    if name == "en-greedy":
        network["decoding"] = {"rules": rules, "external_tags": {"advmod": "ADV", "case": "ADP"}}
    else:
        weights = dict.fromkeys(["crossing_margin", "subtree_bonus", "bracket_weight"], 1.0)
        decoding = {"rules": rules, "tags": TAGS, "argument_penalty": 4.0, **weights}
        network["calibration"] = network["calibration"] | {"decoding": decoding}
    folder = ModelFolder(folder.path, msgspec.structs.replace(folder.manifest, network=network), {})
    return FoundModel.of(folder).load(threads=1)


@pytest.fixture(params=["en-fast", "en-greedy"])
def nlp(request):
    return obeying(request.param)


def jumbles(count=120):
    chance = random.Random(1)
    return [chance.choices(WORDS.split(), k=chance.randint(1, 14)) for _ in range(count)]


def analysis(sentence):
    return sentence.columns, sentence.confidences, sentence.brackets


def test_jumbled_words_get_valid_analyses_whatever_the_batch(nlp):
    parsed = nlp(jumbles()).sentences
    assert errors(parsed) == []
    assert [analysis(nlp([x]).sentences[0]) for x in jumbles()] == list(map(analysis, parsed))
    assert all(s.brackets.tags == s.columns.xpos for s in parsed if s.brackets)


def test_a_word_whose_tags_stay_keeps_its_lemma_rule_beside_one_that_changes():
    annotator, words = arcspan.load().annotator, random.Random(3).choices(WORDS.split(), k=200)
    ((_, states),) = annotator.encoder(Sequences.of([words]))
    tagged = annotator.tagger(Rows.of(states()))
    before, tags = tagged.ids["lemma"].copy(), np.stack([tagged.ids[name] for name in COMBINED])
    tags[:, 0] += 1
    annotator.tagger.change(tagged, np.arange(len(words)), tags)
    assert tagged.ids["lemma"][1:].tolist() == before[1:].tolist()


def test_a_word_does_not_depend_on_the_tags_that_others_in_its_batch_keep():
    nlp, rng, documents = arcspan.load(), random.Random(3), []
    words = [*WORDS.split(), "i", "a", "Its", "leaves", "Building", "left", "Saws", "-", "data.txt"]
    for _ in range(600):
        columns = Columns.of(rng.choices(words, k=rng.randint(3, 12)))
        name, tag = rng.choice(list(zip(COMBINED, rng.choice(TAGS[:2]).split(), strict=True)))
        getattr(columns, name)[rng.randrange(3)] = tag
        documents.append(Document.from_sentences([Sentence(columns)]))
    together = [analysis(each.sentences[0]) for each in nlp.pipe(documents, COMBINED)]
    assert together == [analysis(nlp(each, COMBINED).sentences[0]) for each in documents]


def test_every_alternative_is_valid_and_the_first_is_the_plain_parse(nlp):
    ranked = nlp(jumbles(), best=4).sentences
    assert list(map(analysis, ranked)) == list(map(analysis, nlp(jumbles()).sentences))
    assert sum(len(s.alternatives) for s in ranked) > 3 * len(ranked)
    assert errors(other for s in ranked for other in s.alternatives) == []


def test_long_jumbles_are_valid_although_the_search_reaches_its_limit(nlp):
    chance = random.Random(2)
    jumbled = [chance.choices(WORDS.split(), k=length) for length in (90, 150, 200, 200)]
    assert errors(nlp(jumbled).sentences) == []


def test_a_sentence_in_pieces_is_valid(nlp):
    words = ["The", "dog", "saw", "the", "cat", ",", "and", "it", "ran", "."] * 45
    assert errors(nlp([words]).sentences) == []


def test_a_kept_relation_changes_the_tag_but_not_a_kept_tag(nlp):
    columns = Columns.of(["Dogs", "often", "bark", "."])
    columns.deprel[1], columns.upos[1] = "aux", "ADV"
    given = Document.from_sentences([Sentence(columns)])
    free, both = (nlp(given, keep=x).sentences[0].words[1] for x in ("deprel", "deprel,upos"))
    assert (free.deprel, free.upos, both.deprel, both.upos) == ("aux", "AUX", "aux", "ADV")


def test_a_fixed_expression_has_its_external_tag():
    (sentence,) = obeying("en-greedy")("They left because of the rain.").sentences
    assert sentence.columns.feats == [None, None, "ExtPos=ADP", None, None, None, None]


def test_a_model_with_an_unknown_rule_is_refused():
    with pytest.raises(ValueError, match="no-such-rule"):
        Rules(["no-such-rule"])


@pytest.mark.parametrize("name", ["en-fast", "en-accurate", "en-greedy"])
def test_a_bundled_model_obeys_every_rule(name):
    assert errors(arcspan.load(name, threads=1)(jumbles()).sentences) == []
