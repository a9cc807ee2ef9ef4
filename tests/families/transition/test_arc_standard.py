"""The transition system against a parser of plain lists, and beam search against brute force."""

import itertools
import zlib

import numpy as np
import pytest

from arcspan.families.transition import arc_standard as transitions
from arcspan.families.transition.arc_standard import CONTEXT, NONE, SHIFT
from arcspan.families.transition.beam import Search, advance, best_actions, frontier, rivals
from arcspan.families.transition.lifting import lift, lower
from arcspan.formats import read_sentences

LEFTS, ACTIONS = 2, 5


def run(size, actions, lefts=LEFTS):
    """The stack, the next word, and each attached word's head and action."""
    stack, following, arcs = [], 0, {}
    for action in actions:
        if action == SHIFT:
            assert following < size
            stack.append(following)
            following += 1
        else:
            dependent = stack.pop(-2 if action <= lefts else -1)
            arcs[dependent] = stack[-1], action
    return stack, following, arcs


def plain_context(size, actions):
    stack, following, arcs = run(size, actions)

    def side(head, left):
        found = [d for d, (h, _) in arcs.items() if h == head and (d < h) == left]
        return sorted(found, reverse=not left)

    def nth(words, n):
        return words[n] if n < len(words) else NONE

    context = {f"b{n}": nth(range(following, size), n) for n in range(3)}
    context |= {f"s{n}": nth(stack[::-1], n) for n in range(3)}
    for tree, x in itertools.product(("s0", "s1"), "lr"):
        words = side(context[tree], x == "l")
        grandchild = nth(side(nth(words, 0), x == "l"), 0)
        for name, word in ((x, nth(words, 0)), (x + "2", nth(words, 1)), (x + x, grandchild)):
            context[tree + name] = word
            context[f"{tree}{name}.label"] = arcs[word][1] if word != NONE else 0
        context[f"{tree}.v{x}"] = len(words)
        context[f"{tree}.s{x}"] = sum({1 << arcs[word][1] for word in words})
    return [context[name] for name in CONTEXT]


def choices(size, actions):
    stack, following, _ = run(size, actions)
    return [SHIFT] * (following < size) + list(range(1, ACTIONS)) * (len(stack) > 1)


def random_derivation(size, random):
    actions = []
    while options := choices(size, actions):
        actions.append(int(options[0] if random.random() < 0.5 else random.choice(options)))
    return actions


def all_trees(size):
    for heads in itertools.product(range(-1, size), repeat=size):
        if heads.count(NONE) == 1 and all(NONE in ancestors(heads, w) for w in range(size)):
            yield heads


def ancestors(heads, word):
    found = []
    while word != NONE and len(found) <= len(heads):
        found.append(word := heads[word])
    return found


def crossing(heads):
    spans = [sorted(arc) for arc in enumerate(heads)]
    return any(a < c < b < d for a, b in spans for c, d in spans)


def rebuilt(heads):
    heads, offsets = np.array(heads), np.array([0, len(heads)])
    arcs = np.where(heads > np.arange(len(heads)), 1, 3) + np.arange(len(heads)) % 2
    actions = transitions.oracle(heads, arcs, offsets)
    stack, _, found = run(len(heads), actions[:-1])
    assert found == {w: (h, arcs[w]) for w, h in enumerate(heads) if h != NONE}
    built = np.empty((2, len(heads)), np.int64)
    transitions.build(actions, offsets, LEFTS, *built)
    arcs[stack] = SHIFT
    assert built.tolist() == [heads.tolist(), arcs.tolist()]
    return actions[:-1].tolist()


@pytest.mark.parametrize("size", range(1, 6))
def test_the_oracle_rebuilds_projective_trees_and_lifting_makes_the_others_so(size):
    for heads in all_trees(size):
        lifted = lift(np.array(heads), np.array([0, size])).tolist()
        assert not crossing(lifted)
        assert all(head in ancestors(heads, word) for word, head in enumerate(lifted))
        rebuilt(lifted)
        if crossing(heads):
            with pytest.raises(ValueError, match="projective"):
                rebuilt(heads)
        else:
            assert tuple(lifted) == heads


def test_the_oracle_keeps_the_stack_short():
    assert rebuilt([1, NONE, 1]) == [SHIFT, SHIFT, 1, SHIFT, 3]


@pytest.mark.parametrize("treebank", ["en_ewt", "ko_gsd"])
def test_real_trees_come_back_through_lifting_the_oracle_and_lowering(data, treebank):
    moved = restored = 0
    for sentence in read_sentences(data / "ud" / treebank / "dev.conllu.gz"):
        heads, labels = [head - 1 for head in sentence.columns.head], sentence.columns.deprel
        lifted = lift(np.array(heads), np.array([0, len(heads)])).tolist()
        rebuilt(lifted)
        marks = [
            labels[old] if old != new else None for old, new in zip(heads, lifted, strict=True)
        ]
        lowered = lower(lifted, labels, marks)
        moved += sum(map(bool, marks))
        restored += sum(bool(m) and a == b for m, a, b in zip(marks, heads, lowered, strict=True))
    assert moved > 20
    assert restored > 0.8 * moved


def test_lowering_leaves_a_tree_whatever_the_marks():
    random = np.random.default_rng(0)
    for heads in all_trees(5):
        labels, marks = random.choice(["a", "b"], (2, 5)).tolist()
        marks[heads.index(NONE)] = None
        lowered = lower(heads, labels, marks)
        assert lowered.count(NONE) == 1
        assert all(NONE in ancestors(lowered, word) for word in range(5))


def test_states_show_what_a_plain_parser_sees():
    random = np.random.default_rng(0)
    for size in [1, 2, 3, *[14] * 30]:
        actions = random_derivation(size, random)
        padded, places = np.array([*actions, NONE], np.int32), np.arange(len(actions) + 1)
        expected = [plain_context(size, actions[:step]) for step in places]
        states = transitions.replay(padded, np.array([0, size]), LEFTS)
        contexts = transitions.observe_all(states, places)
        assert contexts.tolist() == expected
        ends = np.full(len(places), size)
        assert (
            transitions.observe_places(padded, 0 * ends, ends, places, LEFTS).tolist() == expected
        )
        for step, mask in enumerate(transitions.legal(contexts, ACTIONS)):
            assert np.flatnonzero(mask).tolist() == choices(size, actions[:step])


def noise(context, origin):
    """Scores that depend on all that a state shows."""
    context = np.array(context, np.int64)
    context[:18] = np.maximum(context[:18] - origin, NONE)
    return np.random.default_rng(zlib.crc32(context)).normal(size=ACTIONS).astype(np.float32)


def searched(sizes, width, normalise, gold=None):
    offsets = np.cumsum([0, *sizes])
    search = Search.of(offsets, width, ACTIONS, LEFTS, normalise, gold)
    for step in range(search.steps):
        for row in range(frontier(search, step)):
            sentence = np.searchsorted(2 * offsets * width, search.live[row], "right") - 1
            search.scores[row, :ACTIONS] = noise(search.contexts[row], offsets[sentence])
        advance(search, step)
    return search


def plain_beams(size, width, normalise):
    """The beam after each step. A very wide one enumerates every derivation."""
    beam = [(0.0, [])]
    for _ in range(2 * size - 1):
        grown = []
        for total, actions in beam:
            options = choices(size, actions)
            scores = noise(plain_context(size, actions), 0)[options].astype(float)
            scores -= np.logaddexp.reduce(scores) if normalise else 0
            grown += [(total + s, [*actions, a]) for s, a in zip(scores, options, strict=True)]
        beam = sorted(grown, key=lambda parse: -parse[0])[:width]
        yield [actions for _, actions in beam]


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize(("width", "sizes"), [(1, [9, 1, 4]), (3, [2, 9, 1, 6]), (400, [4, 3])])
def test_beam_search_finds_what_sorting_all_continuations_finds(width, sizes, normalise):
    search, found = searched(sizes, width, normalise), np.empty(2 * sum(sizes), np.int32)
    best_actions(search.states, search.offsets, width, found)
    best = ([*list(plain_beams(size, width, normalise))[-1][0], NONE] for size in sizes)
    assert found.tolist() == list(itertools.chain(*best))


def test_a_search_with_gold_actions_stops_where_they_fall_off_the_beam():
    random, sizes, width = np.random.default_rng(1), [1, 2, 2, 3, 3, 3, 6, 7], 5
    golds = [random_derivation(size, random) for size in sizes]
    flat = np.array([action for gold in golds for action in [*gold, NONE]], np.int32)
    rows = rivals(searched(sizes, width, False, flat))
    for sentence, (size, gold) in enumerate(zip(sizes, golds, strict=True)):
        beams = list(plain_beams(size, width, False))
        last = next((b for b in beams if gold[: len(b[0])] not in b), beams[-1])
        prefix, own = gold[: len(last[0])], rows[rows[:, 0] == sentence]
        parses = [own[own[:, 1] == parse, 3][::-1].tolist() for parse in np.unique(own[:, 1])]
        assert parses == [prefix, *(parse for parse in last if parse != prefix)]
