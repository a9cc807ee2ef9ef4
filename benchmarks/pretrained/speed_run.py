"""One timed run of one parser, in a process that speed.py starts: TOOL MODEL MODE TEXTS BATCH_SIZE.

It imports only the standard library and that parser, so it runs in any parser's interpreter. It
prints an empty line after its first parse, and then its measurements as one line of JSON.
The mode is `pipe`, or `calls` for a call on each text.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

FIRST_TEXT = "The cold wind subsided. We didn't stay."

# A function that parses paragraphs and returns how many words it found, and the versions used.
Loaded = tuple[Callable[[list[str]], int], dict[str, str]]


def load_arcspan(model: str, batch_size: int, calls: bool) -> Loaded:
    import arcspan

    nlp = arcspan.load(model, threads=1)

    def parse(texts: list[str]) -> int:
        documents = map(nlp, texts) if calls else nlp.pipe(texts)
        return sum(len(sentence) for document in documents for sentence in document.sentences)

    used = [name for name in ("arcspan", "onnxruntime", "numba", "numpy") if name in sys.modules]
    return parse, {name: sys.modules[name].__version__ for name in used}


def load_spacy(model: str, batch_size: int, calls: bool) -> Loaded:
    import spacy
    import thinc

    nlp = spacy.load(model, exclude=["ner"])
    versions = {"spacy": spacy.__version__, "thinc": thinc.__version__, model: nlp.meta["version"]}

    def parse(texts: list[str]) -> int:
        return sum(map(len, map(nlp, texts) if calls else nlp.pipe(texts, batch_size=batch_size)))

    return parse, versions


def load_udpipe(model: str, batch_size: int, calls: bool) -> Loaded:
    from ufal import udpipe

    loaded = udpipe.Model.load(model)
    if loaded is None:
        raise SystemExit(f"{model} is not a UDPipe model.")
    default = udpipe.Model.DEFAULT
    tokenizer = loaded.newTokenizer(default)

    def parse(texts: list[str]) -> int:
        words = 0
        for text in texts:
            tokenizer.setText(text)
            while tokenizer.nextSentence(sentence := udpipe.Sentence()):
                if not (loaded.tag(sentence, default) and loaded.parse(sentence, default)):
                    raise SystemExit(f"{model} cannot both tag and parse.")
                words += len(sentence.words) - 1  # the first is the artificial root
        return words

    return parse, {"ufal.udpipe": udpipe.__version__}


TOOLS = {"arcspan": load_arcspan, "spacy": load_spacy, "udpipe": load_udpipe}


def peak_megabytes() -> float:
    """The high-water mark of resident memory. `getrusage` would count the parent's too."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    tool, model, mode, texts_file, batch_size = sys.argv[1:]
    parse, versions = TOOLS[tool](model, int(batch_size), mode == "calls")
    parse([FIRST_TEXT])
    print(flush=True)
    warm_up, timed = json.loads(Path(texts_file).read_bytes())
    parse(warm_up)
    wall, processor = time.perf_counter(), time.process_time()
    found = parse(timed[mode])
    measured = {
        "seconds": time.perf_counter() - wall,
        "processor_seconds": time.process_time() - processor,
        "peak_megabytes": peak_megabytes(),
        "words_found": found,
        "versions": {"python": sys.version.split()[0], **versions},
        "imports_torch": "torch" in sys.modules,
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main()
