"""What the training of `sentiment` and `factoid` shares: word vectors, examples and the parser."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta
from torch import nn

from arcspan.document import UsageError
from arcspan.families.composition.model import PARSER_PREFIX
from arcspan.families.composition.words import SURROGATE, WordLookup, WordVocabulary, lookup_keys
from arcspan.kernels.arrays import Floats
from arcspan.nn.networks import weights_file
from arcspan.nn.transformer import TransformerEncoder
from arcspan.parsing.subwords import Subwords
from arcspan.store.families import Kind
from arcspan.store.finding import DEFAULT_MODEL, MANIFEST, find_model
from arcspan.store.folder import ModelFolder, TrainingFile
from arcspan.store.loading import open_model
from arcspan.store.weights import Weights
from arcspan.training.contract import Trained
from arcspan.training.embeddings import Pretrained
from arcspan.training.settings import Count, EmbeddingConfig, Probability, Size, locate
from arcspan.training.sources import data_files

_NO_ENCODER = "none"
_TREES = {"phrases": "constituency", "deprel": "dependency"}

Example = TypeVar("Example")


class ParsedTextConfig(EmbeddingConfig):
    encoder: str = "en-accurate"  # gives the fixed vectors, unless `vectors` is set
    vector_words: Annotated[int, Meta(ge=0)] = 50_000  # beside the words of the training data
    embedding: Size = 256  # at most: wider vectors are reduced to their principal components
    words: Count = 30_000
    min_count: Count = 1
    word_dropout: Probability = 0.25  # of the learnt part
    parser: str = DEFAULT_MODEL


@dataclass
class TrainingData(Generic[Example]):
    train: list[Example]
    dev: list[Example]
    parser: ModelFolder


def open_parser(name: str, head: Literal["phrases", "deprel"]) -> ModelFolder:
    """The model that the key `parser` names, which must be a pipeline with that head."""
    folder = ModelFolder.open(locate(name))
    if folder.manifest.family != "pipeline" or not folder.manifest.labels.get(head):
        raise UsageError(
            f"parser must be a pipeline model that gives {_TREES[head]} trees, such as "
            f"{DEFAULT_MODEL} or en-accurate, and {name} is not"
        )
    return folder


def read_examples(
    config: ParsedTextConfig,
    parser: ModelFolder,
    read: Callable[[str], list[Example]],
    lengths: Callable[[Example], Iterable[int]],
) -> tuple[TrainingData[Example], list[TrainingFile]]:
    """`read` gives a file's examples, and `lengths` the word count of each sentence of one."""
    examples: dict[str, list[Example]] = {"train": [], "dev": []}
    files = []
    for role, path, name, source in data_files(config, "repeat"):
        found = read(path)
        sizes = [size for example in found for size in lengths(example)]
        files.append(TrainingFile(name, role, len(sizes), sum(sizes)))
        examples[role] += found * (source.repeat if role == "train" else 1)
    return TrainingData(examples["train"], examples["dev"], parser), files


def _subword_table(encoder: str) -> tuple[Subwords, Floats]:
    """The subword embeddings of an arcspan parser's transformer, or of a Hugging Face encoder."""
    name = locate(encoder)
    if not find_model(name) and not Path(name, MANIFEST).is_file():
        loaded = TransformerEncoder.pretrained(name, 1, 1, 0.0)
        table = loaded.network.pretrained.get_input_embeddings().weight
        return loaded.subwords, table.detach().numpy()
    found = open_model(name)
    if found.family.kind == Kind.PARSER and (embeddings := found.load().subword_embeddings()):
        return embeddings
    raise UsageError(
        f"the model {encoder} has no table of subwords: choose an encoder such as en-accurate, "
        f"or take its word vectors with --set vectors={find_model(name) or name}"
    )


def _reduced(table: Floats, size: int) -> Floats:
    """The table on its first principal components, centred and with a variance of 1."""
    table = table - table.mean(axis=0)
    if table.shape[1] > size:
        table = table @ np.linalg.eigh(table.T @ table)[1][:, : -size - 1 : -1]
    return table / (table.std() or 1)


def build_lookup(config: ParsedTextConfig, text: Sequence[str]) -> WordLookup:
    """`text` holds every word of the training data, as often as it occurs."""
    counts = Counter(lookup_keys(text))
    common = counts.most_common(config.words)
    frequent = (word for word, count in common if count >= config.min_count)
    vocabulary = WordVocabulary([word for word in frequent if not SURROGATE.search(word)])
    table = np.zeros((1, config.embedding), np.float32)
    if config.vectors:
        found = Pretrained.read(
            config.vectors, list(counts), config.vector_words, lambda word: lookup_keys([word])[0]
        )
        vocabulary.entries = [found.words[row] for row in found.rows]
        table = np.pad(_reduced(found.values, config.embedding), [(1, 0), (0, 0)])
    elif config.encoder != _NO_ENCODER:
        subwords, table = _subword_table(config.encoder)
        vocabulary.subwords = subwords.definition, subwords.frame
        table = _reduced(table, config.embedding)
    return WordLookup(vocabulary, Weights.from_floats({"table": table.astype(np.float32)}))


def export(
    network: nn.Module,
    lookup: WordLookup,
    parser: ModelFolder,
    shape: msgspec.Struct,
    labels: msgspec.Struct | None = None,
) -> Trained:
    """A parser that has no name is copied into the model, which then needs all that it needs."""
    files = weights_file(network) | lookup.files()
    if parser.name:
        return Trained(files, shape, labels)
    files[PARSER_PREFIX + MANIFEST] = msgspec.json.encode(parser.manifest)
    files |= {PARSER_PREFIX + name: parser.read(name) for name in parser.manifest.checksums}
    return Trained(files, shape, labels, parser.manifest.needs)
