"""The network, its search and the linearised trees, against enumeration."""

from itertools import product

import numpy as np
import pytest
import torch

from arcspan.document import ModelError, normalise
from arcspan.families.seq2seq.linearised import Linearisation, Unconstrained, labels_of
from arcspan.families.seq2seq.network import END, EncoderDecoder
from arcspan.families.seq2seq.search import PLACE, BeamSearch, search
from arcspan.families.seq2seq.stored import Labels, Shape
from arcspan.families.seq2seq.task import Batch, Example, SequenceTask, bucketed
from arcspan.families.seq2seq.translation import LengthLimits
from arcspan.formats import read_sentences

VARIANTS = ["plain", "stack", "attention"]
ONE_LABEL = Labels(["N"], ["P"], 0)


def tiny(variant, symbols, reverse=True):
    torch.manual_seed(0)
    shape = Shape(variant, reverse, embedding=6, hidden=8, layers=2, beam=1, max_words=60)
    network = EncoderDecoder(shape, 20, symbols).eval()
    for parameter in network.parameters():  # a long step, by a gradient as training would get it
        (parameter * torch.randn_like(parameter)).sum().backward()
        parameter.detach().add_(parameter.grad, alpha=0.5)
    return network


def inputs(*lengths):
    random = np.random.default_rng(0)
    return [random.integers(1, 20, (length, 2)) for length in lengths]


def log_probabilities(network, words, outputs, places):
    """Of whole outputs, by the fused layers that training uses."""
    longest = max(map(len, outputs)) + 1
    targets = np.array([[*x] + [END] * (longest - len(x)) for x in outputs])
    with torch.no_grad():
        logits, _ = network(
            *network.encode([words] * len(outputs)),
            torch.tensor(np.roll(targets, 1, axis=1)),
            torch.tensor(np.array(list(map(places, targets)))),
        )
    each = logits.log_softmax(-1).gather(2, torch.tensor(targets)[..., None])
    return [float(row[: len(x) + 1].sum()) for row, x in zip(each, outputs, strict=True)]


def accepted(rules, words):
    """Every sequence that the rules allow."""
    found, waiting = [], [([], rules.start(np.array([words])))]
    while waiting:
        symbols, state = waiting.pop()
        following = np.flatnonzero(rules.allowed(state)[0]).tolist()
        assert following, "a dead end"
        assert state[0, PLACE] == rules.places(np.array([*symbols, END]))[-1]
        for symbol in following:
            if symbol == END:
                found.append(symbols)
            else:
                rules.advance(after := state.copy(), np.array([symbol]))
                waiting.append(([*symbols, symbol], after))
    return found


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_wide_beam_finds_the_best_trees_of_an_enumeration(variant):
    rules = Linearisation(Labels(["N", "V"], ["P"], 0), variant == "stack")
    network, sentences = tiny(variant, len(rules.kinds)), inputs(2, 1, 2)
    for words, found in zip(
        sentences, search(network, rules, sentences, BeamSearch(300, 7)), strict=True
    ):
        every = accepted(rules, len(words))
        scores = log_probabilities(network, words, every, rules.places)
        best = sorted(zip(scores, every, strict=True), reverse=True)[:7]
        assert [x.symbols for x in found] == [symbols for _, symbols in best]
        assert [x.score for x in found] == pytest.approx([score for score, _ in best], abs=1e-4)


def test_a_wide_beam_finds_the_best_translations_of_an_enumeration():
    network, (words,) = tiny("attention", 3), inputs(4)
    every = [list(x) for length in range(1, 11) for x in product([1, 2], repeat=length)]
    scores = log_probabilities(network, words, every, lambda x: np.arange(len(x)))
    (found,) = search(network, LengthLimits(0, 3), [words], BeamSearch(2000, 20))
    assert [x.symbols for x in found] == [every[i] for i in np.argsort(scores)[::-1][:20]]
    ((short,),) = search(network, LengthLimits(0, 3), [words], BeamSearch(4, 1, length_penalty=1))
    expected = scores[every.index(short.symbols)] / (len(short.symbols) + 1)
    assert short.score == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_input_has_the_same_outputs_in_any_batch(variant):
    rules = Linearisation(ONE_LABEL, variant == "stack")
    network, sentences = tiny(variant, len(rules.kinds)), inputs(3, 9, 1, 5)
    for words, found in zip(
        sentences, search(network, rules, sentences, BeamSearch(3, 2)), strict=True
    ):
        (alone,) = search(network, rules, [words], BeamSearch(3, 2))
        assert [x.symbols for x in found] == [x.symbols for x in alone]
        assert all(rules.tree(x.symbols, len(words)) for x in found)


@pytest.mark.parametrize("reverse", [True, False])
def test_padding_does_not_reach_the_encoders_state(reverse):
    network, sentences = tiny("plain", 5, reverse), inputs(2, 7)
    memory, padded = network.encode(sentences, columns=11)
    order = [2, 1, 0] if reverse else [0, 1, 2]  # 2 is the end mark
    assert memory.positions[0].tolist() == [-1] * 8 + order
    for part, alone in zip(padded, network.encode(sentences[:1])[1], strict=True):
        torch.testing.assert_close(part[:1], alone)


def test_the_stack_shows_the_word_at_the_place_and_no_other():
    network, before = tiny("stack", 5), torch.tensor([[END]])
    memory, state = network.encode(inputs(4))
    memory.words.retain_grad()
    state = [part.detach() for part in state]
    network(memory, state, before, torch.tensor([[1]]))[0].sum().backward()
    assert memory.positions[memory.words.grad.any(-1)].tolist() == [1]


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_loss_is_the_mean_over_symbols_also_in_mixed_precision(variant):
    network, sentences, outputs = tiny(variant, 5), inputs(2, 4), [[3, 1, 4, 2], [2]]
    places = lambda symbols: np.arange(len(symbols)) // 2  # noqa: E731
    ended = [np.array([*x, END]) for x in outputs]
    examples = [Example(x, y, places(y)) for x, y in zip(sentences, ended, strict=True)]
    task, batch = SequenceTask(network, examples, 100, dict), Batch(np.arange(2), 8, 9)
    total = sum(
        log_probabilities(network, x, [y], places)[0]
        for x, y in zip(sentences, outputs, strict=True)
    )
    assert task.loss(batch).item() == pytest.approx(-total / 7, abs=1e-5)
    if torch.cpu._is_avx512_bf16_supported():
        with torch.autocast("cpu", torch.bfloat16):
            assert task.loss(batch).item() == pytest.approx(-total / 7, rel=0.03)


def test_buckets_hold_each_example_once_in_few_shapes():
    random = np.random.default_rng(0)
    sources = random.integers(2, 40, 3000)
    targets = 2 * sources + random.integers(-2, 9, 3000)
    batches = bucketed(sources, targets, 400, random)
    assert sorted(np.concatenate([x.members for x in batches])) == list(range(3000))
    assert all(targets[x.members].max() <= x.steps for x in batches)
    assert len({(len(x.members), x.columns, x.steps) for x in batches}) < 30 < len(batches)
    assert sum(len(x.members) * x.steps for x in batches) < 1.2 * targets.sum()


@pytest.mark.parametrize("pops", [False, True])
def test_the_constraints_allow_exactly_the_sequences_that_spell_a_tree(pops):
    rules = Linearisation(Labels(["N"], ["P", "Q"], 0), pops)
    for words in (1, 2):
        every = (list(x) for n in range(6) for x in product(range(1, len(rules.kinds)), repeat=n))
        allowed = accepted(rules, words)
        assert sorted(x for x in allowed if len(x) < 6) == sorted(
            x for x in every if rules.tree(x, words)
        )
        assert all(rules.tree(x, words) for x in allowed)
    assert len(accepted(rules, 1)) == 1 + 2 + 4  # a chain of up to two phrases


def test_a_network_that_diverged_is_refused():
    network = tiny("attention", 3)
    network.bias.detach()[1] = torch.nan
    with pytest.raises(ModelError, match="not finite"):
        search(network, LengthLimits(1, 3), inputs(3), BeamSearch(2))


def test_without_constraints_a_search_that_never_ends_is_stopped():
    rules = Unconstrained(ONE_LABEL, False)
    network = tiny("attention", len(rules.kinds))
    network.bias.detach()[END] = -100
    ((found,),) = search(network, rules, inputs(3), BeamSearch(1))
    assert len(found.symbols) == 2 * (3 + 6)


@pytest.mark.parametrize(
    ("pops", "expected"),
    [
        (False, "(S (NP DT NN )NP (VP VBD )VP )S ."),
        (True, "(S (NP DT ⊥ NN )NP ⊥ (VP VBD )VP )S ⊥ ."),
    ],
)
def test_the_symbols_of_a_tree(pops, expected, tmp_path):
    (tmp_path / "a.trees").write_text("(ROOT (S (NP (DT The) (NN wind)) (VP (VBD fell))) (. .))")
    (sentence,) = read_sentences(tmp_path / "a.trees")
    rules = Linearisation(labels_of([sentence.brackets]), pops)
    shapes, symbols = ["", "⊥", "{}", "({}", "){}"], rules.symbols(sentence.brackets)
    assert " ".join(shapes[rules.kinds[x]].format(rules.names[x]) for x in symbols) == expected


def test_every_training_tree_of_craft_comes_back(data):
    sentences = map(normalise, read_sentences(data / "const/craft/train.trees.gz"))
    trees = [sentence.brackets for sentence in sentences if len(sentence)]
    assert len(trees) == 18_951
    labels = labels_of(trees)
    for rules in (Linearisation(labels, False), Linearisation(labels, True)):
        sequences, lengths = list(map(rules.symbols, trees)), [len(tree.tags) for tree in trees]
        assert list(map(rules.tree, sequences, lengths)) == trees
        for symbols, length in zip(sequences[::100], lengths[::100], strict=True):
            state = rules.start(np.array([length]))
            for symbol in [*symbols, END]:
                assert rules.allowed(state)[0, symbol]
                rules.advance(state, np.array([symbol]))
