"""The model card: what a model is, what it learnt from, and how it scored."""

from __future__ import annotations

from pathlib import Path

from arcspan.scoring.report import figure
from arcspan.store.folder import Manifest
from arcspan.training.settings import Card

_SHOWN = (
    *("Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas"),
    *("UAS", "LAS", "F1", "EntityF1"),
)
_HOW = "The exported model, from raw text for CoNLL-U and on gold words for trees.\n\n"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def model_card(name: str, manifest: Manifest, card: Card) -> str:
    files = [[f.name, f.role, f"{f.sentences:,}", f"{f.words:,}"] for f in manifest.data]
    measured = dict.fromkeys(key for scores in manifest.scores.values() for key in scores)
    parsing = [key for key in _SHOWN if key in measured]
    if "F1" in parsing and not any(values.get("F1") for values in manifest.scores.values()):
        parsing[parsing.index("F1")] = "UnlabelledF1"  # of a parser that gives no labels
    shown = parsing or list(measured)
    scores = [
        [file, *(figure(key, values[key]) if key in values else "" for key in shown)]
        for file, values in manifest.scores.items()
    ]
    init = manifest.configuration.get("init")
    sections = {
        "Origin": init and f"Adapted from `{Path(init).name}`, whose licence and credits apply.",
        "Data": _table(["File", "Role", *map(str.capitalize, manifest.data[0].units)], files),
        "Credits": card.credits,
        "Licence": card.licence,
        "Recipe": card.recipe or "`model.json` holds the whole configuration.",
        "Dev scores": scores and (_HOW if parsing else "") + _table(["File", *shown], scores),
        "Known weaknesses": card.weaknesses,
    }
    parts = [f"# {name}", card.description or f"A model of the `{manifest.family}` family."]
    parts += [f"## {title}\n\n{text.strip()}" for title, text in sections.items() if text]
    return "\n\n".join(parts) + "\n"
