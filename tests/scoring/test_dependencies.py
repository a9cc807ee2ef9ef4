import io
import random
from copy import deepcopy
from itertools import islice, pairwise

import pytest
from udtools import udeval

from arcspan.document import Columns, DataError, Multiword, Sentence
from arcspan.formats import read_sentences
from arcspan.scoring import Counts, score_dependencies

METRICS = "Tokens Sentences Words UPOS XPOS UFeats AllTags Lemmas UAS LAS CLAS MLAS BLEX"
GRAPH_METRICS = ["ELAS", "EULAS"]
EDGES = ["obl", "obl:in", "obl:on", "nsubj", "conj:and>obl:in", "conj>obl"]
VALUES = {
    "lemma": ["a", "b", None],
    "upos": ["NOUN", "NOUN", "VERB", None],
    "xpos": ["NN", "NN", None],
    "feats": [None, None, "Typo=Yes", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom|Style=Arch"],
    "deprel": ["obl", "obl:agent", "obl", "case", "aux:pass", "punct"],
}


def judge(gold, system):
    """The counts of the official scorer."""

    def load(sentences):
        lines = []
        for sentence in sentences:
            tokens = {token.start: token for token in sentence.multiwords}
            for word in sentence.words:
                if token := tokens.get(word.index):
                    lines.append(f"{word.id}-{token.end}\t{token.form}" + "\t_" * 8)
                row = word.id, word.text, word.lemma, word.upos, word.xpos, word.feats, word.head
                cells = *row, word.deprel, word.deps, None
                lines.append("\t".join("_" if cell is None else str(cell) for cell in cells))
                lines += [node.row for node in sentence.empty_nodes if node.after == word.id]
            lines.append("")
        return udeval.load_conllu(io.StringIO("\n".join(lines) + "\n"), "file", {})

    scores = udeval.evaluate(load(gold), load(system))
    graphs = all(any(any(each.columns.deps) for each in side) for side in (gold, system))
    return {
        name: Counts(scores[name].gold_total, scores[name].system_total, scores[name].correct)
        for name in METRICS.split() + GRAPH_METRICS * graphs
    }


def sentence_of(forms, heads=None, deprels=None, **fields):
    columns = Columns.of(forms.split())
    columns.head = heads or columns.head
    columns.deprel = deprels or columns.deprel
    return Sentence(columns, **fields)


def random_cuts(chance, sequence, rate):
    cuts = [0, *(at for at in range(1, len(sequence)) if chance.random() < rate), len(sequence)]
    return [sequence[start:end] for start, end in pairwise(cuts)]


def random_analysis(chance, text):
    sentences = []
    for tokens in random_cuts(chance, random_cuts(chance, text, 0.7), 0.15):
        forms, multiwords = [], []
        for token in tokens:
            if chance.random() < 0.25:
                words = chance.choices(["a", "b", "A", "ab", "a b"], k=chance.randint(2, 3))
                multiwords.append(Multiword(len(forms), len(forms) + len(words), token))
                forms += words
            else:
                forms.append(chance.choice([token, token, " ".join(token)]))
        columns = Columns.of(forms)
        for name, values in VALUES.items():
            setattr(columns, name, chance.choices(values, k=len(forms)))
        columns.head = [chance.choice([at, min(at, 1)]) for at in range(len(forms))]
        heads = [*range(min(len(forms), 2) + 1), "1.1"]
        for at in range(len(forms)):
            edges = chance.choices(EDGES, k=chance.randint(0, 3))
            columns.deps[at] = "|".join(f"{chance.choice(heads)}:{x}" for x in edges) or None
        sentences.append(Sentence(columns, multiwords=multiwords))
    return sentences


def damage(chance, sentence):
    """Make a tagger's, a parser's and a tokenizer's mistakes, keeping the text and a valid tree."""
    columns = sentence.columns
    for word in sentence.words:
        for name, values in VALUES.items():
            if chance.random() < 0.05:
                getattr(sentence.columns, name)[word.index] = chance.choice(values)
        if chance.random() < 0.1 and word.head and word.head_word.head:
            word.head = word.head_word.head
        if chance.random() < 0.2 and word.deps and word.deprel:
            word.deps = f"{word.head}:{word.deprel}"
    for at, (first, second) in enumerate(pairwise(columns.form)):
        fused = sentence.multiword_at(at) or sentence.multiword_at(at + 1)
        if len(columns.form[at]) > 1 and chance.random() < 0.03 and not fused:
            first = columns.form[at]
            columns.form[at : at + 2] = first[:-1], first[-1] + second
    for token in list(sentence.multiwords):
        if chance.random() < 0.2 and len(token.form) > 1 and token.end - token.start == 2:
            columns.form[token.start : token.end] = token.form[:-1], token.form[-1]
            if chance.random() < 0.5:
                sentence.multiwords.remove(token)
    return sentence


def test_equals_the_official_scorer_on_unrelated_analyses():
    chance = random.Random(0)
    for _ in range(1500):
        text = "".join(chance.choices("ab", k=chance.randint(1, 20)))
        gold, system = random_analysis(chance, text), random_analysis(chance, text)
        assert score_dependencies(gold, system).counts == judge(gold, system)


@pytest.mark.parametrize("treebank", ["en_ewt", "pt_bosque", "zh_gsd"])
def test_equals_the_official_scorer_on_a_damaged_treebank(data, treebank):
    gold = list(islice(read_sentences(data / "ud" / treebank / "dev.conllu.gz"), 300))
    chance = random.Random(0)
    system = [damage(chance, sentence) for sentence in deepcopy(gold)]
    report = score_dependencies(gold, system)
    assert report.counts == judge(gold, system)
    assert list(report) == METRICS.split() + GRAPH_METRICS * (treebank == "en_ewt")
    assert 30 < report["MLAS"] < report["LAS"] < report["Words"] < 100
    for table in report.by_label["LAS"], report.by_length["LAS"]:
        assert tuple(map(sum, zip(*table.values(), strict=True))) == report.counts["LAS"]


def test_an_edge_that_names_no_word_is_wrong():
    gold, system = (sentence_of("Owls hunt", [2, 0], ["nsubj", "root"]) for _ in range(2))
    gold.columns.deps, system.columns.deps = ["2:nsubj", "0:root"], ["9:nsubj|x", "0:root"]
    assert score_dependencies([gold], [system]).counts["ELAS"] == Counts(2, 3, 1)
    assert score_dependencies([system], [system]).counts["ELAS"] == Counts(3, 3, 1)


def test_a_system_word_without_a_head_is_wrong():
    gold = sentence_of("Owls hunt", [2, 0], ["nsubj", "root"])
    report = score_dependencies([gold], [sentence_of("Owls hunt")])
    assert (report["Words"], report["UAS"]) == (100, 0)
    assert "System words without a head, counted as wrong: 2." in report.conditions


def test_a_gold_word_without_a_head_is_left_out():
    parsed = sentence_of("Owls hunt", [2, 0], ["nsubj", "root"])
    report = score_dependencies([parsed, sentence_of("Owls hunt")], [parsed, parsed])
    assert report.counts["LAS"] == Counts(2, 2, 2)


def test_a_head_outside_its_sentence_points_at_no_word():
    gold = [sentence_of("a b c", [3, 3, 0])]
    system = [sentence_of("a b", [3, 3]), sentence_of("c", [0])]
    assert score_dependencies(gold, system).counts["UAS"] == Counts(3, 3, 1)


def test_nothing_scores_zero():
    assert set(score_dependencies([], []).values()) == {0}


@pytest.mark.parametrize(
    ("forms", "found"), [("Bats sleep", "'sleep' in sentence 2"), ("Bats", "no more text")]
)
def test_different_texts_are_located(forms, found):
    gold = [sentence_of("Owls hunt", line=1), sentence_of("Bats fly", line=4)]
    system = [sentence_of("Owls hunt", line=1), sentence_of(forms, line=7)]
    with pytest.raises(DataError, match=f"system, line 7: .*{found}.*'fly'.*gold, line 4"):
        score_dependencies(gold, system)
