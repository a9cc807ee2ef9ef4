"""Parsing around kept annotation, and several parses, with a pipeline and a transition parser."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from math import exp

import pytest
from parsing.checks import written

import arcspan
from arcspan import DataError, UsageError
from arcspan.document import Columns, Document, Sentence
from arcspan.families.pipeline.parser import Pipeline
from arcspan.formats import read_sentences
from arcspan.formats.reading import read_string
from arcspan.formats.validation import validate
from arcspan.parsing.candidates import Candidates
from arcspan.store.folder import ModelFolder
from arcspan.store.model import LoadOptions

TEXT = "I saw the man with a telescope. Old men and women didn't stay.\n\nThey can fish here."
GOLD = """\
# newdoc id = d
# score = 5
# sent_id = d-1
# constituency = (ROOT (S (NP-SBJ (X We)) (X 're) (X fish) (X ing) (X .)))
# text = We're fish ing.
1-2	We're	_	_	_	_	_	_	_	Note=a
1	We	WE	PRON	p	Odd=Yes	3	mine:own	3:nsubj	_
2	're	BE	AUX	v	_	3	aux	3:aux	_
3	fish	FISHING	VERB	v	_	0	root	0:root	Note=b
3.1	x	_	_	_	_	_	_	3:conj	_
4	ing	_	X	x	_	3	goeswith	3:goeswith	SpaceAfter=No
5	.	.	PUNCT	.	_	3	punct	3:punct	_

"""
EVERYTHING = ("lemma", "upos", "xpos", "feats", "head", "deprel", "constituency")


@pytest.fixture(scope="module")
def fast():
    return arcspan.load("en-fast", threads=1)


@pytest.fixture(scope="module", params=["en-fast", "en-greedy"])
def nlp(request, fast):
    return fast if request.param == "en-fast" else arcspan.load(request.param, threads=1)


def read(text):
    return next(read_string(text, "conllu", "in.conllu"))


def partial(words, **columns):
    sentence = Sentence(Columns.of(words.split()))
    for name, values in columns.items():
        setattr(sentence.columns, name, list(values))
    return Document.from_sentences([sentence])


def arcs(sentence):
    return tuple(zip(sentence.columns.head, sentence.columns.deprel, strict=True))


def check(sentence, given):
    (root,) = [word for word in sentence.words if word.head == 0]
    assert root.subtree == sentence.words
    assert [word for word in sentence.words if word.deprel == "root"] == [root]
    for word, kept in zip(sentence.words, given.words, strict=True):
        assert kept.head in (None, word.head)
        assert word.deprel == (kept.deprel or word.deprel or "missing")


def check_ranking(sentence):
    found = sentence.alternatives
    assert [each.rank for each in found] == list(range(1, len(found) + 1))
    assert (arcs(found[0]), found[0].brackets) == (arcs(sentence), sentence.brackets)
    assert len({(arcs(each), str(each.constituency)) for each in found}) == len(found)
    for name in ("score", "dependency_score", "constituency_score"):
        scores = [getattr(each, name) or 0 for each in found]
        assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("options", [{"keep": ["pos"]}, {"best": 0}, {"best": 101}, {"best": 2.0}])
def test_bad_options_are_refused_at_the_call(fast, options):
    with pytest.raises(UsageError):
        fast.pipe([TEXT], **options)


def test_a_sentence_too_long_for_so_many_parses_is_refused(fast):
    document = next(read_string("Hi\n" + "owl " * 5000, "tokens", "a.tokens"))
    with pytest.raises(DataError, match=r"a\.tokens, line 2: .* 5,000 words, .* the best 20$"):
        fast(document, best=21)


def test_keeping_everything_gives_the_same_bytes(nlp, tmp_path):
    document = read(GOLD)
    assert written(nlp(document, keep=EVERYTHING), tmp_path) == GOLD
    assert document == read(GOLD)


@pytest.mark.parametrize("name", [*EVERYTHING[:-1], "deps"])
def test_one_column_is_kept(nlp, name):
    (given,), (found,) = read(GOLD).sentences, nlp(read(GOLD), keep=name.upper()).sentences
    assert getattr(found.columns, name) == getattr(given.columns, name)
    assert (found.columns.misc, found.multiwords) == (given.columns.misc, given.multiwords)
    assert (found.columns.lemma[0] == "WE") == (name == "lemma")
    enhanced = name in ("head", "deps")
    assert (bool(found.empty_nodes), any(found.columns.deps)) == (enhanced, enhanced)


def test_the_enhanced_graph_goes_when_a_head_is_completed(nlp):
    (found,) = nlp(read(GOLD.replace("3\tpunct", "_\t_")), keep="head,deprel").sentences
    assert found.columns.head[4]
    assert (found.empty_nodes, any(found.columns.deps)) == ([], False)


def test_keeping_blank_columns_is_an_ordinary_parse(nlp):
    assert nlp(TEXT, keep=EVERYTHING) == nlp(TEXT)


def test_a_kept_tag_informs_the_other_columns(nlp):
    given = partial("She saw the leaves .", upos=[None, None, None, "VERB", None])
    plain, kept = (nlp(given, keep=keep).sentences[0].words[3] for keep in ((), ["upos"]))
    assert (plain.upos, plain.xpos) == ("NOUN", "NNS")
    assert (kept.upos, kept.xpos, kept.lemma) == ("VERB", "VBZ", "leave")


def test_a_transformer_keeps_and_ranks():
    given = partial("I saw the man with a telescope", head=[None] * 6 + [4], upos=["X"] * 7)
    (found,) = arcspan.load("en-accurate", threads=1)(given, "head,upos", 3).sentences
    check_ranking(found)
    kept = [(each.columns.head[6], each.columns.upos) for each in found.alternatives]
    assert kept == [(4, ["X"] * 7)] * 3


def test_a_kept_arc_moves_others_and_is_certain(fast):
    given = partial("I saw the man with a telescope", deprel=[None] * 6 + ["obl"])
    assert fast(given, keep="deprel").sentences[0].words[6].head == 2
    given.sentences[0].words[6].head = 4
    words = fast(given, keep="head,deprel").sentences[0].words
    assert (words[6].head, words[6].deprel, words[6].confidence) == (4, "obl", 1)
    assert all(0.5 < word.confidence < 1 for word in words[:6])


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0\troot", "2\tobj", 8, "words 2, 3 form a cycle"),
        ("3\tpunct", "5\tpunct", 12, "its own head"),
        ("3\tpunct", "0\troot", 12, "2 roots"),
        ("3\tpunct", "_\troot", 12, "2 roots"),
        ("3\tpunct", "6\tpunct", 12, "head 6, but there are 5 words"),
        ("3\tpunct", "3\troot", 12, "head 3 but the relation"),
        ("0\troot", "0\tobj", 9, "head 0 but the relation"),
        ("0\troot", "_\tobj", 1, "no word can be the root"),
        ("(X .)", "", 1, "constituency comment"),
    ],
)
def test_contradictions_are_refused_with_their_line(fast, old, new, line, cause):
    document = read(GOLD.replace(old, new))
    with pytest.raises(DataError, match=f"in.conllu, line {line}: .*{cause}"):
        fast(document, keep=EVERYTHING)
    assert fast(document, keep="upos").sentences


def random_constraints(chance, length, share):
    """Part of a random tree, whose arcs cross and go against any model."""
    order = chance.sample(range(1, length + 1), length)
    heads = {word: chance.choice(order[:place] or [0]) for place, word in enumerate(order)}
    rows = [heads[word] for word in range(1, length + 1)]
    labels = [chance.choice(["obj", "det", "new"]) if head else "root" for head in rows]
    return partial(
        " ".join(chance.choices(TEXT.split(), k=length)),
        head=[head if chance.random() < share else None for head in rows],
        deprel=[label if chance.random() < share else None for label in labels],
    )


def test_any_part_of_a_tree_is_completed(nlp):
    chance = random.Random(0)
    lengths = [*range(1, 13)] * 3 + [230]
    given = [random_constraints(chance, x, share) for x in lengths for share in (0.1, 0.6, 1)]
    single = nlp.pipe(given, keep="head,deprel")
    for document, one, many in zip(given, single, nlp.pipe(given, "head,deprel", 3), strict=True):
        (sentence,) = many.sentences
        assert arcs(sentence) == arcs(one.sentences[0])
        check_ranking(sentence)
        for alternative in sentence.alternatives:
            check(alternative, document.sentences[0])


def test_a_parser_with_one_parse_has_the_kept_arcs_grafted_on(fast):
    class Plain(Pipeline):
        _ranks = False

        def _propose(self, sentences, constraints, best):
            self._annotate(sentences)
            return [Candidates()] * len(sentences)

    plain = Plain(fast.folder, fast.options)
    for seed in range(10):
        given = random_constraints(random.Random(seed), 8, 0.5)
        check(plain(given, keep="head,deprel").sentences[0], given.sentences[0])
    with pytest.raises(UsageError, match="only one parse"):
        plain(TEXT, best=2)


def test_constrained_trees_are_the_enumerated_trees_that_fit():
    """Without rules and margins, which skip some trees and charge others."""
    folder = ModelFolder.open("en-fast")
    del folder.manifest.network["calibration"]["decoding"]
    fast = Pipeline(folder, LoadOptions(threads=1))
    every = fast(partial("Time flies like arrows"), best=100).sentences[0].alternatives
    assert len({tuple(each.columns.head) for each in every}) == 4**3
    assert sum(exp(each.dependency_score) for each in every) == pytest.approx(1, abs=1e-3)
    for word, head in product(range(4), range(5)):
        if head != word + 1:
            heads = [head if index == word else None for index in range(4)]
            (found,) = fast(partial("Time flies like arrows", head=heads), "head", 20).sentences
            fitting = [each for each in every if each.columns.head[word] == head]
            assert list(map(arcs, found.alternatives)) == list(map(arcs, fitting))
            shares = [exp(each.dependency_score) for each in found.alternatives]
            assert sum(shares) == pytest.approx(1, abs=1e-3)


def test_a_tree_that_is_kept_whole_goes_with_every_tree_of_the_other_kind(fast):
    (found,) = fast(partial("Dogs bark", head=[2, 0]), "head", 20).sentences
    assert len({str(each.constituency) for each in found.alternatives}) == 2**3
    assert sum(exp(each.score) for each in found.alternatives) == pytest.approx(1, abs=1e-3)
    (found,) = fast(read(GOLD), "constituency", 4).sentences
    assert len(set(map(arcs, found.alternatives))) == 4
    assert {each.comment("constituency") for each in found.alternatives} == {
        read(GOLD).sentences[0].comment("constituency")
    }


def test_the_first_alternative_is_the_ordinary_parse(nlp):
    text = TEXT + "\n\n" + "and the dog saw a cat , " * 35
    plain, ranked = nlp(text), nlp(text, best=5)
    for ordinary, sentence in zip(plain.sentences, ranked.sentences, strict=True):
        assert (ordinary.alternatives, sentence.rank, sentence.score) == ([], None, None)
        assert sentence.alternatives[0].confidences == ordinary.confidences
        assert len(set(map(arcs, sentence.alternatives))) == 5
        assert len({str(each.constituency) for each in sentence.alternatives}) in (1, 5)
        check_ranking(sentence)
        sentence.alternatives = []
    assert ranked == plain
    assert len(nlp("Hello", best=5).sentences[0].alternatives) == 1
    assert nlp("", best=5).sentences == []


def test_calls_with_different_options_share_a_parser(nlp):
    calls = [(read(GOLD), keep, best) for keep in ((), "upos", "head") for best in (1, 4)] * 2
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda call: nlp(*call), calls))
    assert pickle.loads(pickle.dumps(found)) == [nlp(*call) for call in calls]


def test_files_repeat_the_sentence(nlp, tmp_path):
    document = nlp(TEXT, best=3)
    text = written(document, tmp_path)
    assert not list(validate(tmp_path / "written", "conllu"))
    assert (text.count("# newdoc"), text.count("# newpar")) == (1, 2)
    ranked = [each for sentence in document.sentences for each in sentence.alternatives]
    seen = [(each.id, each.rank, each.score, arcs(each)) for each in read(text).sentences]
    assert seen == [(each.id, each.rank, each.score, arcs(each)) for each in ranked]
    assert [id for id, *_ in seen[:4]] == ["1", "1-rank2", "1-rank3", "2"]
    assert written(document, tmp_path, "pretty").count("# rank = 3\n# score = -") == 3
    assert written(document, tmp_path, "lines").count("\n") == 3
    if ranked[0].constituency:
        lines = written(document, tmp_path, "trees").splitlines()
        assert lines[2::3] == [str(each.constituency) for each in ranked]
        assert lines[3:5] == ["# rank = 2", f"# score = {ranked[1].score:.4f}"]
        trees = read_sentences(tmp_path / "written", "trees")
        assert [each.brackets for each in trees] == [each.brackets for each in ranked]
    assert written(document, tmp_path, "jsonl").count('"rank":2,"score":-') == 3
    assert list(arcspan.read(tmp_path / "written", "jsonl")) == [document]


def test_a_ranked_file_is_parsed_as_its_first_alternatives(fast, tmp_path):
    plain = written(fast(read(GOLD)), tmp_path)
    text = written(fast(read(GOLD), best=3), tmp_path)
    assert text.count("# score = 5\n") == 3
    assert written(fast(read(text)), tmp_path) == plain
    assert written(fast(read(text), best=3), tmp_path) == text
    chosen = read(text.split("\n\n")[2])
    (found,) = fast(chosen, keep="head,deprel").sentences
    assert (found.id, found.rank, arcs(found)) == ("d-1", None, arcs(chosen.sentences[0]))


def test_a_ranked_file_is_scored_as_its_first_alternatives(fast, tmp_path):
    arcspan.write(fast(TEXT, best=3), path := tmp_path / "best.conllu")
    for report in arcspan.score(fast(TEXT), path), arcspan.evaluate(fast, path, gold_tokens=True):
        assert (report["LAS"], report["F1"]) == (100, 100)


def test_kept_gold_arcs_guide_a_transition_parser(data):
    nlp = arcspan.load("en-greedy", threads=1)
    gold = list(islice(read_sentences(data / "ud/en_ewt/dev.conllu.gz"), 100))
    given, chance = copy.deepcopy(gold), random.Random(0)
    for word in (word for sentence in given for word in sentence.words):
        if chance.random() < 0.5:
            word.head = word.deprel = None

    def right(keep):
        found = nlp(Document.from_sentences(given), keep).sentences
        rows = (zip(*map(arcs, x), strict=True) for x in zip(gold, given, found, strict=True))
        return sum(a == c for row in rows for a, b, c in row if b == (None, None))

    assert right("head,deprel") > 1.02 * right(())
