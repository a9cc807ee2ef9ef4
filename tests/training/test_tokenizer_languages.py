"""Tokenizers for small invented treebanks, in scripts with and without spaces."""

import random
from unicodedata import normalize

import msgspec
import numpy as np
import pytest
import torch
from formats.samples import sentences_of

from arcspan.kernels.arrays import Sequences
from arcspan.nn.padding import Padding
from arcspan.nn.subword_vectors import SubwordTable
from arcspan.parsing.tokenizer.model import Tokenizer, TokenizerData, tokenizer_needs
from arcspan.parsing.tokenizer.multiwords import Expansions
from arcspan.training.contract import Treebank
from arcspan.training.tokenizer import task as tasks
from arcspan.training.tokenizer.lexicon import without_variants
from arcspan.training.tokenizer.settings import TokenizerSettings

NOUNS, VERBS = ["国家", "学生", "图书馆", "山", "大学", "鸟"], ["喜欢", "看", "发现"]
TRADITIONAL = str.maketrans("国学馆鸟", "國學館鳥")
CPU = torch.device("cpu")


def treebank(table=None):
    choose, lines = random.Random(0), []
    for id in range(300):
        words = [*choose.choices(NOUNS, k=2), choose.choice(VERBS), choose.choice(NOUNS), "。"]
        lines.append(f"# sent_id = {id}\n")
        for at, word in enumerate(words, 1):
            tag = "NOUN" if word in NOUNS else "VERB" if word in VERBS else "PUNCT"
            lines.append(f"{at}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\tSpaceAfter=No\n")
        lines.append("\n")
    return Treebank("toy", list(sentences_of("".join(lines).translate(table or {}), "conllu")))


class Folder(dict):
    read = dict.__getitem__


@pytest.fixture(scope="module")
def task():
    sizes = {"embedding": 24, "hidden": 16, "layers": 1, "buckets": 50, "dropout": 0.0}
    given = {"recurrent": sizes, "training": {"batch_words": 400}, "subwords": "$SUBWORDS"}
    vectors = np.random.default_rng(0).standard_normal((3, 8), np.float32)
    subwords = SubwordTable(["▁國家", "国家", "水"], np.full(3, -9, np.float32), vectors)
    with pytest.MonkeyPatch.context() as patch, torch.random.fork_rng([]):
        patch.setenv("SUBWORDS", "toy")
        patch.setattr(tasks, "read_subwords", {"toy": subwords}.__getitem__)
        torch.manual_seed(0)
        settings = msgspec.convert(given, TokenizerSettings)
        task = tasks.TokenizerTask(settings, [treebank(), treebank(TRADITIONAL)], [], CPU)
        optimiser = torch.optim.Adam(task.model.parameters(), 0.02)
        for epoch in range(12):
            for batch in task.batches(np.random.default_rng(epoch)):
                optimiser.zero_grad()
                task.loss(batch).backward()
                optimiser.step()
    task.model.eval()
    return task


def forms(tokenizer, text, **options):
    return [list(sentence.columns.form) for sentence in tokenizer([text], **options)[0]]


def test_a_treebank_in_two_scripts_gives_their_variants():
    (first, second), variants = without_variants([treebank(), treebank(TRADITIONAL)])
    assert (len(first.sentences), second.sentences) == (300, [])
    assert variants == {chr(later): chr(first) for first, later in TRADITIONAL.items()}


def test_both_scripts_are_segmented_and_a_word_can_be_wrapped(task):
    tokenizer = Tokenizer.load(task.export().__getitem__)
    assert "character-hints" in tokenizer_needs(task.export())
    assert forms(tokenizer, "大学学生喜欢山。國家鳥发现图书館！") == [
        ["大学", "学生", "喜欢", "山", "。"],
        ["國家", "鳥", "发现", "图书館", "！"],
    ]
    wrapped = "大学学生喜欢图书\n馆。"
    assert forms(tokenizer, wrapped, line_breaks="space")[0][3] == "图书\n馆"
    assert forms(tokenizer, wrapped, line_breaks="sentence")[1] == ["馆", "。"]
    assert tokenizer(["", " "]) == [[], []]


def test_the_export_computes_what_was_trained(task):
    batch = task.batches(np.random.default_rng(0))[0]
    hints, offsets, ids = batch.items.hints[:60], np.array([0, 60]), np.arange(60) % 2
    features = task.model.encoder.prepare(["字", "。"])
    expected = task.model.output(task.model(features, ids, hints, Padding(offsets, CPU)))[0]
    found = Tokenizer.load(task.export().__getitem__)._scorer(
        Sequences(["字", "。"], ids, offsets), hints
    )
    np.testing.assert_allclose(found, expected.detach(), atol=0.25)


def test_adapting_starts_from_the_same_vectors(task):
    other = treebank(str.maketrans("山生", "河者"))
    adapted = tasks.TokenizerTask(TokenizerSettings(), [other], [], CPU, Folder(task.export()))
    tokenizer = Tokenizer.load(adapted.export().__getitem__)
    assert forms(tokenizer, "國家鳥发现图书館。") == [["國家", "鳥", "发现", "图书館", "。"]]


def with_lists(logit, **lists):
    """A tokenizer whose network has one opinion of every token's end, and ends no sentence."""

    def score(sequences, _):
        return np.tile(np.float32([logit, -9, -9]), (len(sequences.ids), 1))

    return Tokenizer(score, TokenizerData([], 1, Expansions(), **lists))


def test_an_abbreviation_can_have_several_full_stops():
    tokenizer = with_lists(9, abbreviations=["t.ex.", "t.o.m.", "t."])
    assert forms(tokenizer, "t.ex. t.o.m. t.v. t.o") == [
        ["t.ex.", "t.o.m.", "t.", "v", ".", "t.", "o"]
    ]


def test_a_number_is_not_cut_at_a_listed_mark():
    (sentences,) = with_lists(1, number_marks=[","])([",1 3,5 2, 4,a 6.7,"])
    found = [form for sentence in sentences for form in sentence.columns.form]
    assert found == [",", "1", "3,5", "2", ",", "4", ",", "a", "6", ".", "7", ","]


def test_an_unknown_word_before_a_capital_is_no_abbreviation():
    found = forms(with_lists(-9, dotted=["pct"]), "pct. Af osv. og hjem. Ja")
    assert found == [["pct.", "Af", "osv.", "og", "hjem", "."], ["Ja"]]


def test_only_a_known_pair_is_joined_across_one_space():
    tokenizer = with_lists(-9, spaced=["t ex"])
    assert forms(tokenizer, "T ex en t\tex t  ex") == [["T ex", "en", "t", "ex", "t", "ex"]]
    assert forms(with_lists(9, spaced=["t ex"]), "t ex") == [["t", "ex"]]


def test_a_clitic_inside_a_verb_is_learnt_from_examples():
    examples = [(f"{x}-{y}", [x, y]) for x in ("dá", "vê") for y in ("lo", "se")]
    expand = Expansions.count([*examples, ("ver-se-ia", ["veria", "se"])], {})
    expand |= Expansions.listed({"fá-lo-ei": ["farei", "lo"]})
    assert expand("Comprá-lo-ia") == ["Compraria", "lo"]
    assert expand("pôr-se-ei") == ["pôrei", "se"]
    assert expand.is_certain("dar-se-ia") and not expand.is_certain("cor-de-rosa")
    assert expand.is_certain(normalize("NFD", "comprá-lo-ia"))


def test_the_next_text_does_not_decide_on_a_full_stop():
    tokenizer, texts = with_lists(-9, dotted=[]), ["", "gik hjem.", "", "Ja"]
    together = [[x.columns.form for x in each] for each in tokenizer(texts)]
    assert together == [forms(tokenizer, text) for text in texts]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("logit", "lists", "tokens"),
    [
        (9, {"abbreviations": ["pág."]}, ["pág.", "Dez"]),
        (-9, {"dotted": ["séc"]}, ["séc.", "Vinte", "på.", "Ja"]),
        (-9, {"spaced": ["học sinh"]}, ["học sinh", "đi"]),
    ],
)
def test_lists_hold_for_decomposed_accents(logit, lists, tokens, form):
    tokens = [normalize(form, token) for token in tokens]
    assert forms(with_lists(logit, **lists), " ".join(tokens)) == [tokens]
