"""Time and peak memory on a very long sentence, a very long token and a very deep tree."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.common import machine, markdown, positive, publish
from benchmarks.jobs.common import PARSE, arguments, documents, measured, warm_up


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sentence", type=positive, default=5000, help="words")
    parser.add_argument("--token", type=positive, default=1_000_000, help="characters")
    parser.add_argument("--depth", type=positive, default=10_000)
    options = parser.parse_args()
    words = " ".join(documents(2 * options.sentence)).split()[: options.sentence]
    sentence, token = " ".join(words), f"An {'a' * options.token} fell."
    tree = "(S (NN owl) " * options.depth + "(NN owl)" + ")" * options.depth
    parse, convert = [*PARSE, "-m", options.model], [*PARSE[:-1], "convert"]
    cases = {
        f"A sentence of {options.sentence:,} words": (parse, "a.tokens", sentence),
        f"A token of {options.token:,} characters, in raw text": (parse, "a.txt", token),
        "The same, already split": (parse, "a.tokens", token),
        f"A tree {options.depth:,} deep, parsed": (parse, "a.trees", tree),
        "The same, converted": (convert, "a.trees", tree),
    }
    warm_up(options.model)
    results, rows = {}, [["Input", "Seconds", "CPU seconds", "Peak MB", "Outcome"]]
    with tempfile.TemporaryDirectory() as folder:
        for case, (program, name, text) in cases.items():
            Path(folder, name).write_text(text + "\n", "utf-8")
            run = measured(Path(folder, name), program=program, check=False)
            results[case] = run._asdict()
            outcome = run.messages.strip() if run.status else "finishes"
            rows.append([case, *(f"{figure:.1f}" for figure in run[:3]), outcome])
    publish({"machine": machine(), "cases": results}, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
