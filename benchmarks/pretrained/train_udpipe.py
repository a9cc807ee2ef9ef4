"""Train a UDPipe 1 model briefly, to be timed by speed.py. Its accuracy means nothing.

The networks have UDPipe's default sizes; only the data and the number of passes are cut. A smaller
vocabulary makes the model load sooner and use less memory than a fully trained one. It also
leaves more words to the tagger's guesser, so tagging may be slower.
"""

from __future__ import annotations

import argparse
import gzip
from pathlib import Path
from typing import Any

from ufal import udpipe  # type: ignore[import-untyped]

from benchmarks.common import corpus, write_atomically


def read_treebank(path: Path, count: int) -> Any:
    """About `count` sentences, evenly spread so that all genres and nearly all tags occur."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    blocks = content.decode().strip().split("\n\n")
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText("\n\n".join(blocks[:: max(len(blocks) // count, 1)]) + "\n\n")
    sentences, sentence, error = udpipe.Sentences(), udpipe.Sentence(), udpipe.ProcessingError()
    while reader.nextSentence(sentence, error):
        sentences.append(sentence)
        sentence = udpipe.Sentence()
    if error.occurred():
        raise SystemExit(f"{path}: {error.message}")
    return sentences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the model file to write")
    parser.add_argument("--train", type=Path, help="a CoNLL-U file (default: EWT's training set)")
    parser.add_argument("--sentences", type=int, default=3000, help="default: %(default)s")
    options = parser.parse_args()
    path = options.train or corpus("ud/en_ewt/train.conllu.gz")
    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train(
        "morphodita_parsito",
        read_treebank(path, options.sentences),
        udpipe.Sentences(),
        "epochs=3",
        "iterations=2",
        "iterations=1",
        error,
    )
    if error.occurred():
        raise SystemExit(error.message)
    write_atomically(options.output, model)


if __name__ == "__main__":
    main()
