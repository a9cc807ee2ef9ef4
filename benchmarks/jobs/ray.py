"""The rate of a local Ray, its agreement with one job, and the cost of a billion words."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import arcspan
from benchmarks.common import machine, markdown, positive, publish
from benchmarks.jobs.common import arguments, documents, measured, warm_up, words_parsed


def parses(paths: list[Path]) -> dict[str | None, int]:
    """A hash of both trees and all columns, for each sentence id."""
    found = [
        (sentence.id, hash((repr(sentence.columns), str(sentence.constituency))))
        for path in paths
        for document in arcspan.read(path)
        for sentence in document.sentences
    ]
    if len(dict(found)) != len(found):
        raise SystemExit("A sentence was written twice.")
    return dict(found)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--words", type=positive, default=1_000_000)
    parser.add_argument("--actors", type=positive, default=1)
    options = parser.parse_args()
    warm_up(options.model)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with (folder / "texts.jsonl").open("w") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in documents(options.words))
        (folder / "tiny.jsonl").write_text('{"text": "Owls hunt."}\n')
        model, on_ray = ("-m", options.model), ("--ray", "local", "--jobs", options.actors)
        start = measured(folder / "tiny.jsonl", *model, *on_ray, "-o", folder / "tiny")
        ray = measured(folder / "texts.jsonl", *model, *on_ray, "-o", folder / "ray")
        alone = ("--threads", 1, "--to", "parquet", "-o", f"{folder}/one/")
        one = measured(folder / "texts.jsonl", *model, *alone)
        parts = list(folder.glob("ray/*.parquet"))
        ours, theirs = parses([folder / "one/texts.parquet"]), parses(parts)
        size = sum(part.stat().st_size for part in parts)
    words = words_parsed(ray)
    if ray.seconds <= start.seconds:
        raise SystemExit("The parsing was lost in the start-up time; raise --words.")
    rate = words / (ray.seconds - start.seconds) / options.actors
    result = {
        "Ray's start-up, seconds": start.seconds,
        "Words/s for each actor, after start-up": rate,
        "Words/s of one job, to Parquet": words / one.seconds,
        "Sentences": len(ours),
        "Sentences that differ": sum(ours.get(id) != theirs.get(id) for id in ours | theirs),
        "Bytes of Parquet for each word": size / words,
        "Actor hours for a billion words": 1e9 / rate / 3600,
    }
    rows = [[name, f"{x:,.1f}".removesuffix(".0")] for name, x in result.items()]
    table = markdown([["Measure", "Value"], *rows])
    publish({"machine": machine()} | result, table, options.json, options.output)


if __name__ == "__main__":
    main()
