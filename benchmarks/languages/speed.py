"""Time the models of the languages beside en-fast, from raw text, on one core. Linux only.

    python -m benchmarks.languages.speed pt zh ko=models/ko --split dev

Each round runs every model once, in a new process, on paragraphs of its own treebank; en-fast reads
EWT, and zh the simplified script. The warm-up is from the training set. Words are the treebank's
syntactic words, also in English, and time is the process's processor time. Figures are medians
over the rounds. Every model does all that it can, and none writes output.
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterable

from arcspan.document import Sentence
from benchmarks.common import machine, markdown, model_name, positive, publish
from benchmarks.languages.options import argument_parser, chosen_models
from benchmarks.languages.treebanks import TREEBANKS, paragraphs, sentence_gap, sentences_of
from benchmarks.pretrained.speed import WARM_UP_WORDS, Entrant, Record, Texts, run_rounds, summarise

ENGLISH = "en-fast"


def first_texts(source: Iterable[list[Sentence]], gap: str, words: int) -> tuple[list[str], int]:
    """The texts of paragraphs until they hold so many words, and the number that they do hold."""
    texts, taken = [], 0
    for paragraph in source:
        texts.append(gap.join(sentence.text for sentence in paragraph))
        taken += sum(map(len, paragraph))
        if taken >= words:
            break
    return texts, taken


def texts_of(treebank: str, gap: str, split: str, words: int) -> tuple[Texts, int]:
    """A warm-up and a random sample of the split, and the number of words in the sample."""
    warm_up, _ = first_texts(paragraphs(sentences_of(treebank, "train")), gap, WARM_UP_WORDS)
    held_out = list(paragraphs(sentences_of(treebank, split)))
    random.Random(0).shuffle(held_out)
    timed, taken = first_texts(held_out, gap, words)
    return (warm_up, {"pipe": timed}), taken


def render(result: Record) -> str:
    rows = [["Model", "Words/s", "Range", f"Share of `{ENGLISH}`", "First parse", "Peak memory"]]
    for name, model in result["models"].items():
        speeds = model["words_per_second_by_round"]
        rows.append(
            [
                f"`{name}`",
                f"{model['words_per_second']:,.0f}",
                f"{min(speeds):,} to {max(speeds):,}",
                f"{model['share_of_en_fast']:.2f}",
                f"{model['start_up_seconds']:.2f} s",
                f"{model['peak_megabytes']:.0f} MB",
            ]
        )
    words = [model["words"] for model in result["models"].values()]
    return (
        f"{markdown(rows)}\n\n{min(words):,} to {max(words):,} syntactic words of each "
        f"{result['split']} set; processor time, medians of {result['rounds']} rounds; "
        f"one core of {result['machine']['cpu']}."
    )


def main() -> None:
    parser = argument_parser(__doc__)
    add, default = parser.add_argument, " (default: %(default)s)"
    # About the size of the smallest split. A longer text repeats more words, and is parsed faster.
    add("--words", type=positive, default=10_000, metavar="N", help="in each run" + default)
    add("--rounds", type=positive, default=5, metavar="N", help="runs of each model" + default)
    cores = sorted(os.sched_getaffinity(0))
    add("--core", type=int, choices=cores, default=cores[-1], metavar="N", help="to use" + default)
    options = parser.parse_args()
    work, models = {}, {}
    for name, model in {ENGLISH: ENGLISH, **chosen_models(options.languages)}.items():
        treebank = "en_ewt" if name == ENGLISH else TREEBANKS[name][0]
        texts, words = texts_of(treebank, sentence_gap(name), options.split, options.words)
        work[Entrant(name, "arcspan", model)] = texts
        models[name] = Record(model=model_name(model), treebank=treebank, words=words)
    os.sched_setaffinity(0, {options.core})  # the runs inherit it
    runs = run_rounds(work, options.rounds, batch_size=0)  # only spaCy takes a batch size
    for name, record in models.items():
        record |= summarise(runs[name], record["words"], "processor_seconds")
        share = record["words_per_second"] / models[ENGLISH]["words_per_second"]
        record["share_of_en_fast"] = round(share, 3)
    result = {
        "benchmark": "languages/speed",
        "machine": machine(),
        "split": options.split,
        "rounds": options.rounds,
        "models": models,
    }
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
