"""The rules, on hand-made trees, on treebanks and under the official validator."""

import io
import random
from copy import deepcopy
from itertools import islice

import pytest
from udtools.data import Data
from udtools.incident import Error
from udtools.incident import TestClass as Kind
from udtools.validator import Validator

from arcspan.document import Columns, DataError, Document, EmptyNode, Sentence
from arcspan.enhanced import enhance
from arcspan.enhanced.english import MARKERS, SPELLINGS
from arcspan.enhanced.given import enhance_given
from arcspan.enhanced.graph import MOST_HEADS
from arcspan.formats import read_sentences
from arcspan.scoring import score_dependencies


def tree(text):
    """Each word is `form/head/relation`, and may go on with `/UPOS` and `/FEATS`."""
    rows = [[*word.split("/"), None, None] for word in text.split()]
    columns = Columns.of([row[0] for row in rows])
    columns.head = [int(row[1]) for row in rows]
    columns.deprel, columns.upos, columns.feats = ([row[x] for row in rows] for x in (2, 3, 4))
    return Sentence(columns)


def changes(text):
    """The DEPS of the words whose basic arc is not their only one, in `form=deps` pairs."""
    enhance(sentence := tree(text))
    words = (word for word in sentence.words if word.deps != f"{word.head}:{word.deprel}")
    return " ".join(f"{word.text}={word.deps}" for word in words)


CASES = {
    "case words": (
        "Left/0/root because/4/case of/2/fixed rain/1/obl IN/6/case May/4/nmod",
        "rain=1:obl:because_of May=4:nmod:in",
    ),
    "a word that no label has": ("Left/0/root the/4/det anent/4/case the/5/det rain/1/obl", ""),
    "subtypes take no case word": ("Seen/0/root by/3/case Bo/1/obl:agent", ""),
    "when": ("Go/0/root when/3/advmod ready/1/advcl", "ready=1:advcl:when"),
    "a list": (
        "Buy/0/root tea/1/obj jam/2/conj or/5/cc rum/2/conj",
        "jam=1:obj|2:conj:or rum=1:obj|2:conj:or",
    ),
    "a conjunct's own case word": (
        "Go/0/root to/3/case Rome/1/obl or/6/cc into/6/case town/3/conj",
        "Rome=1:obl:to town=1:obl:into|3:conj:or",
    ),
    "shared arguments": (
        "Al/4/nsubj and/3/cc Bo/1/conj buy/0/root and/6/cc sell/4/conj tea/4/obj",
        "Al=4:nsubj|6:nsubj Bo=1:conj:and|4:nsubj|6:nsubj sell=4:conj:and tea=4:obj|6:obj",
    ),
    "the voice of a conjunct": (
        "Al/2/nsubj ate/0/root jam/2/obj and/6/cc was/6/aux:pass seen/2/conj",
        "Al=2:nsubj|6:nsubj:pass seen=2:conj:and",
    ),
    "an imperative has no subject": (
        "I/2/nsubj called/0/root so/4/cc answer/2/conj/VERB/Mood=Imp",
        "answer=2:conj:so",
    ),
    "a chain of control": (
        "Al/2/nsubj wants/0/root to/4/mark ask/2/xcomp Bo/4/iobj to/7/mark go/4/xcomp",
        "Al=2:nsubj|4:nsubj:xsubj Bo=4:iobj|7:nsubj:xsubj",
    ),
    "promise": (
        "Al/2/nsubj promised/0/root Bo/2/iobj to/5/mark go/2/xcomp",
        "Al=2:nsubj|5:nsubj:xsubj",
    ),
    "a relative pronoun": (
        "men/0/root who/3/nsubj came/1/acl:relcl and/5/cc tried/3/conj to/7/mark sing/5/xcomp",
        "men=0:root|3:nsubj|5:nsubj|7:nsubj:xsubj who=1:ref tried=1:acl:relcl|3:conj:and",
    ),
    "a pronoun below the clause": (
        "man/0/root whose/3/nmod:poss dog/4/nsubj left/1/acl:relcl",
        "man=0:root|3:nmod:poss whose=1:ref",
    ),
    "a pronoun with a case word": (
        "town/0/root in/3/case which/5/obl we/5/nsubj met/1/acl:relcl",
        "town=0:root|5:obl:in which=1:ref",
    ),
    "no pronoun": (
        "tea/0/root we/3/nsubj want/1/acl:relcl to/5/mark buy/3/xcomp/VERB",
        "tea=0:root|5:obj we=3:nsubj|5:nsubj:xsubj",
    ),
    "a demonstrative is no pronoun": (
        "day/0/root we/3/nsubj did/1/acl:relcl that/3/obj",
        "day=0:root|3:obl",
    ),
    "a stranded preposition": (
        "town/0/root we/3/nsubj live/1/acl:relcl in/3/obl/ADP",
        "town=0:root|3:obl:in",
    ),
    "a clause before the conjunct": (
        "men/0/root who/3/nsubj left/1/acl:relcl and/5/cc boys/1/conj",
        "men=0:root|3:nsubj who=1:ref boys=1:conj:and",
    ),
    "another language": (
        "en/2/det mand/0/root som/4/nsubj/PRON/PronType=Rel bor/2/acl:relcl under/6/case "
        "broen/4/obl og/8/cc synger/4/conj",
        "mand=0:root|4:nsubj|8:nsubj som=2:ref synger=2:acl:relcl|4:conj",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rule(name):
    text, expected = CASES[name]
    assert changes(text) == expected


def test_the_validator_knows_every_label():
    labels = {f"{relation}:{word}" for relation, words in MARKERS.items() for word in words}
    assert labels - Data().get_edeprel_for_language("en") == set()
    assert set(SPELLINGS.values()) <= set().union(*MARKERS.values())


def graph_errors(sentences, language):
    text = Document.from_sentences(sentences).to_conllu()
    state = Validator(lang=language, level=4, output=None).validate_file_handle(io.StringIO(text))
    errors = (each for each in state.error_tracker if isinstance(each, Error))
    return [x.message for x in errors if x.testclass == Kind.ENHANCED or "deps" in x.testid]


def test_any_tree_gets_a_valid_graph():
    chance, sentences = random.Random(0), []
    forms = ["who", "which", "that", "what", "when", "and", "in", "to", "of", "is", "time", "É"]
    relations = (
        "conj conj cc case mark fixed nsubj nsubj:pass nsubj:outer csubj obj iobj obl obl:agent "
        "nmod nmod:poss xcomp ccomp acl acl:relcl acl:relcl advcl advcl:relcl advmod aux:pass"
    )
    for _ in range(300):
        size = chance.randint(1, 12)
        order = chance.sample(range(1, size + 1), size)
        heads = {word: chance.choice(order[:at] or [0]) for at, word in enumerate(order)}
        words = [
            f"{chance.choice(forms)}/{head}/{chance.choice(relations.split()) if head else 'root'}/"
            + chance.choice(["VERB", "ADP", "ADV", "PRON/PronType=Rel", "VERB/Voice=Pass"])
            for _, head in sorted(heads.items())
        ]
        sentences.append(tree(" ".join(words)))
        enhance(sentences[-1])
    assert graph_errors(sentences, "en") == []


def test_the_gold_graphs_of_a_treebank(data):
    gold = list(read_sentences(data / "ud/en_ewt/dev.conllu.gz"))
    found = deepcopy(gold := gold[::3])
    for sentence in found:
        enhance(sentence)
    assert score_dependencies(gold, found)["ELAS"] > 99


@pytest.mark.parametrize("treebank", ["pt_bosque", "tr_boun"])
def test_other_languages_get_valid_labels(data, treebank):
    sentences = list(islice(read_sentences(data / "ud" / treebank / "dev.conllu.gz"), 40))
    for sentence in sentences:
        enhance(sentence)
    assert graph_errors(sentences, treebank[:2]) == []


def test_long_lists_and_deep_trees_stay_linear():
    size = 1500
    subjects = f"a/{size + 1}/nsubj " + "b/1/conj " * (size - 1)
    lists = tree(f"{subjects} go/0/root " + f"run/{size + 1}/conj " * size)
    chain = tree("a/2/nsubj go/0/root " + " ".join(f"b/{x + 2}/xcomp" for x in range(size)))
    for sentence in lists, chain:
        enhance(sentence)
        assert max(len(word.enhanced_heads) for word in sentence.words) == MOST_HEADS
        assert all(f"{word.head}:{word.deprel}" in word.deps for word in sentence.words)


def test_an_old_graph_is_replaced():
    sentence = tree("Owls/2/nsubj hunt/0/root")
    sentence.columns.deps = ["1.1:nsubj", "0:root"]
    sentence.empty_nodes = [EmptyNode(1, "1.1\tx" + "\t_" * 6 + "\t2:conj\t_")]
    enhance(sentence)
    assert (sentence.columns.deps, sentence.empty_nodes) == (["2:nsubj", "0:root"], [])


@pytest.mark.parametrize(
    ("heads", "cause"), [([None, 0], "word 1 has no head"), ([2, 1], "tree"), ([7, 0], "7")]
)
def test_what_is_no_tree_gets_no_graph(heads, cause):
    sentence = tree("Owls/2/nsubj hunt/0/root")
    sentence.columns.head = heads
    enhance(sentence)
    assert sentence.columns.deps == [None, None]
    with pytest.raises(DataError, match=f"a.conllu.*{cause}"):
        enhance_given(sentence, "a.conllu")
