"""Ordinary English that parsers get wrong. The expected values are model-labelled."""

import json
from pathlib import Path

_LINES = (Path(__file__).parents[1] / "cases" / "english.jsonl").read_text("utf-8").split("\n")
CASES = [json.loads(line) for line in _LINES if line]
# These kinds are decided by the encoders, not by the tokenizer, the lexicon or the decoders.
ENCODER_KINDS = {
    "noun-verb-confusion",
    "double-subject-or-object",
    "headline",
    "imperative",
    "chat",
}


def faults(nlp, case):
    """What the parse lacks of all that the case expects."""
    sentences = nlp(case["text"]).sentences
    words = [word for sentence in sentences for word in sentence.words]
    tokens = [token for sentence in sentences for token in sentence.tokens]
    found = {
        "has_tokens": {unit.text for unit in words + tokens},
        "has_lemmas": {word.lemma for word in words},
        "lemmas": {(word.text, word.lemma) for word in words},
        "upos": {(word.text, word.upos) for word in words},
        "arcs": {(w.text, w.deprel, w.head_word and w.head_word.text) for w in words},
    }
    lacking = []
    for key, have in found.items():
        wanted = case.get(key, [])
        wanted = wanted.items() if isinstance(wanted, dict) else wanted
        lacking += [x for x in wanted if (x if isinstance(x, str) else tuple(x)) not in have]
    texts = [sentence.text for sentence in sentences]
    return lacking + ([texts] if texts != case.get("sentences", texts) else [])
