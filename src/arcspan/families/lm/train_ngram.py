"""Training the `ngram` family, or importing an ARPA file. `smoothing.py` has the equations."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta

from arcspan.document import UsageError
from arcspan.families.lm.arpa import is_arpa, read_arpa
from arcspan.families.lm.ngram import model_files
from arcspan.families.lm.smoothing import add_delta, count_ngrams, discounted
from arcspan.families.lm.training_text import NumberedText, read_training_text
from arcspan.families.lm.vocabulary import END
from arcspan.store.folder import TrainingFile
from arcspan.training.contract import Fit, Learner, Trained
from arcspan.training.settings import Count, FamilyConfig, as_source, locate, short_name


class Config(FamilyConfig):
    order: Count = 5
    smoothing: Literal["kneser-ney", "kneser-ney-backoff", "backoff", "add-delta"] = "kneser-ney"
    delta: Annotated[float, Meta(ge=1e-12, le=1e6)] = 0.01
    words: Count | None = None  # in the vocabulary, at most, beside <unk> and </s>
    min_count: Count = 1


def read(config: Config) -> tuple[NumberedText | Trained, list[TrainingFile]]:
    """An ARPA file in place of text is imported as a finished model."""
    paths = [as_source(source).path for source in config.train]
    if not any(is_arpa(locate(path), config.encoding) for path in paths):
        return read_training_text(config, config.words, config.min_count)
    keys = set(Config.__struct_fields__) - set(FamilyConfig.__struct_fields__)
    if len(paths) > 1 or any(getattr(config, key) != getattr(Config(), key) for key in keys):
        raise UsageError("an ARPA file is taken as it is: give no other --train file or setting")
    words, trie = read_arpa(locate(paths[0]), config.encoding)
    imported = Trained(model_files(words, trie), {"order": trie.order})
    sizes = int(trie.offsets[-1]), len(words)
    return imported, [TrainingFile(short_name(paths[0]), "import", *sizes, ("n-grams", "words"))]


def train(config: Config, data: NumberedText | Trained, fit: Fit) -> Trained:
    if isinstance(data, Trained):
        return data
    orders = count_ngrams(data.train, len(data.words), config.order, END)
    if config.smoothing == "add-delta":
        trie = add_delta(orders, config.delta)
    else:
        trie = discounted(orders, config.smoothing != "backoff", config.smoothing == "kneser-ney")
    del orders  # frees their memory before the trie is copied into a file
    return Trained(model_files(data.words, trie), {"order": trie.order})


LEARNER = Learner(Config, read, train)
