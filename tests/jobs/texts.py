"""A seeded corpus, and ways to look at what a run made of it."""

import gzip
import json
import random
from pathlib import Path

from toy import ADJECTIVES, NOUNS, VERBS, treebank


def prose(sentences, seed=0, gaps=(" ", " ", " ", " ", "\n", "\n\n")):
    pick = random.Random(seed).choice
    return "".join(
        f"The {pick(ADJECTIVES)} {pick(NOUNS)} didn't {pick(VERBS)} a {pick(NOUNS)}.{pick(gaps)}"
        for _ in range(sentences)
    )


def records(count, field="text"):
    return [{"id": f"r{n}", field: prose(1 + n % 5, n), "year": 2000 + n} for n in range(count)]


def json_lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def save(files, folder="."):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def tree(folder):
    """Every file below a folder, hidden ones too."""
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


CORPUS = {
    "a.txt": prose(2),
    "b/long.txt.gz": prose(24, 1),
    "b/short.TXT": prose(1, 2),
    "c.jsonl": json_lines(records(3)),
    "d.conllu": treebank(3),
    "empty.txt": "",
}
