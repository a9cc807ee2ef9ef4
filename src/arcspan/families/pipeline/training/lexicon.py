"""The lexicon of a trained pipeline."""

from __future__ import annotations

import msgspec

from arcspan.families.pipeline import stored
from arcspan.parsing.lemmas.counting import count_stems
from arcspan.parsing.lemmas.lexicon import count_entries
from arcspan.parsing.lemmas.stems import STEMS_NEED, Stems
from arcspan.store.folder import LEMMAS
from arcspan.training.contract import Data, Trained


def with_lexicon(trained: Trained, data: Data) -> Trained:
    """Add the treebanks' lemmas. An adapted model's lexicon fills the gaps, and keeps its kind."""
    sentences = [each for bank in data.train for each in bank.sentences * bank.repeat]
    before = stored.read_lexicon(data.init) if data.init else Stems()
    if isinstance(before, Stems):
        files, needs = count_stems(sentences, before).files(), [STEMS_NEED]
    else:
        lexicon = count_entries(sentences)
        for tag, entries in before.items():
            lexicon[tag] = entries | lexicon.get(tag, {})
        files, needs = {LEMMAS: msgspec.json.encode(lexicon)}, []
    return trained._replace(files=trained.files | files, needs=[*trained.needs, *needs])
