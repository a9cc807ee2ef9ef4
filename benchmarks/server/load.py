"""Load `arcspan serve` with many clients on the loopback, and compare it with the library.

python -m benchmarks.server.load [--clients 32] [--requests 5000] [-m MODEL] [--json] [-o FILE]
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import arcspan
from arcspan.formats import read_sentences
from arcspan.formats.saved import save_document
from benchmarks.common import add_output_options, corpus, machine, markdown, positive, publish

ROUNDS = 5  # memory is read after each


@contextmanager
def serving(*options: str) -> Iterator[tuple[int, int]]:
    """Start a server, and give its port and its process id."""
    command = [sys.executable, "-c", "from arcspan.cli import main; main()", "serve", "--port", "0"]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                if found := re.match(r"Serving .*:(\d+) ", line):
                    yield int(found[1]), server.pid
                    return
                print(line, end="", file=sys.stderr)
            raise SystemExit("The server did not start.")
        finally:
            server.terminate()


def ask(connection: HTTPConnection, text: str | None) -> tuple[int, bytes, float]:
    """Parse a text, or without one ask for /health. Gives the status, the body and the seconds."""
    started = time.perf_counter()
    if text is None:
        connection.request("GET", "/health")
    else:
        connection.request("POST", "/parse", json.dumps({"text": text}).encode())
    response = connection.getresponse()
    return response.status, response.read(), time.perf_counter() - started


def send(port: int, texts: Sequence[str]) -> list[tuple[int, bytes, float]]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        return [ask(connection, text) for text in texts]


def fingerprint(saved: bytes) -> int:
    """Of everything in a saved document's sentences but the confidences."""
    sentences = saved[saved.index(b'"sentences":') :]
    return zlib.crc32(re.sub(rb'"confidence":[^,}]+', b"", sentences))


def same(body: bytes, document: arcspan.Document) -> bool:
    return fingerprint(body) == fingerprint(msgspec.json.encode(save_document(document)))


def megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000


def milliseconds(answers: Sequence[tuple[int, bytes, float]]) -> dict[str, float]:
    figures = np.percentile([seconds * 1000 for _, _, seconds in answers], [50, 99, 100])
    return dict(zip(("median", "p99", "worst"), figures.tolist(), strict=True))


def under_load(
    port: int, process: int, texts: list[str], clients: int, nlp: arcspan.Parser
) -> tuple[list, dict]:
    """After each round, `nlp.pipe` parses the same texts, so that both meet the same machine."""
    answers: list[Any] = [None] * len(texts)
    memory, seconds, piped = [], 0.0, 0.0
    with ThreadPoolExecutor(clients) as pool:
        for numbers in np.array_split(np.arange(len(texts)), ROUNDS):
            shares = [numbers[client::clients].tolist() for client in range(clients)]
            started = time.perf_counter()
            results = list(pool.map(lambda share: send(port, [texts[n] for n in share]), shares))
            seconds += time.perf_counter() - started
            memory.append(megabytes(process))
            started = time.perf_counter()
            deque(nlp.pipe([texts[number] for number in numbers]), 0)
            piped += time.perf_counter() - started
            for share, result in zip(shares, results, strict=True):
                for number, answer in zip(share, result, strict=True):
                    answers[number] = answer
    times = {"seconds": seconds, "pipe seconds": piped}
    return answers, times | {"memory": memory, "latency": milliseconds(answers)}


def beside_a_large_request(port: int, text: str) -> tuple[tuple[int, bytes, float], list, list]:
    health, small = [], []
    with ThreadPoolExecutor(1) as pool, closing(HTTPConnection("127.0.0.1", port)) as connection:
        large = pool.submit(send, port, [text])
        while not (health and large.done()):
            health.append(ask(connection, None))
            small.append(ask(connection, "The cold wind subsided."))
            time.sleep(0.02)
    return large.result()[0], health, small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=positive, default=32)
    parser.add_argument("--requests", type=positive, default=5000)
    parser.add_argument("--large", type=positive, default=2_000_000, help="in characters")
    parser.add_argument("-m", "--model", default="en-fast")
    add_output_options(parser)
    options = parser.parse_args()
    treebank = read_sentences(corpus("ud/en_ewt/train.conllu.gz"))
    texts = [sentence.text for sentence in islice(treebank, options.requests)]
    large_text = "\n\n".join(texts)
    large_text = (large_text * (options.large // len(large_text) + 1))[: options.large]

    nlp = arcspan.load(options.model, threads=1)
    nlp("This loads the compiled code.")
    with serving("-m", options.model, "--threads", "1") as (port, process):
        answers, result = under_load(port, process, texts, options.clients, nlp)
        large, health, small = beside_a_large_request(port, large_text)

    documents, piped = list(nlp.pipe(texts)), result["pipe seconds"]
    nlp = arcspan.load(options.model, threads=1)
    started = time.perf_counter()
    for text in texts:
        nlp(text)
    singly = time.perf_counter() - started
    words = sum(len(sentence) for document in documents for sentence in document.sentences)
    seconds = {"server": result["seconds"], "pipe": piped, "calls": singly}
    result |= {
        "machine": machine(),
        "errors": sum(status != 200 for status, _, _ in [*answers, large, *health, *small]),
        "same": sum(x[0] == 200 and same(x[1], y) for x, y in zip(answers, documents, strict=True)),
        "large is the same": same(large[1], nlp(large_text)),
        "words/s": {name: words / taken for name, taken in seconds.items()},
        "large seconds": large[2],
        "health": milliseconds(health),
        "small": milliseconds(small),
    }
    result["share"] = piped / result["seconds"]
    latency, speed = "{median:.0f}, {p99:.0f}, {worst:.0f} ms".format_map, result["words/s"]
    rows = [
        [f"{options.clients} clients, {len(texts):,} requests", options.model],
        ["Errors", str(result["errors"])],
        ["Parses that are the library's", f"{result['same']:,}"],
        ["Requests/s", f"{len(texts) / result['seconds']:,.0f}"],
        ["Words/s: server", f"{speed['server']:,.0f}"],
        ["Words/s: `nlp.pipe`; `nlp` on each text", "{pipe:,.0f}; {calls:,.0f}".format_map(speed)],
        ["The server's share of `nlp.pipe`'s rate", f"{result['share']:.0%}"],
        ["Latency: median, 99th percentile, worst", latency(result["latency"])],
        ["Memory after each fifth, MB", ", ".join(f"{x:.0f}" for x in result["memory"])],
        [f"One request of {options.large:,} characters", f"{large[2]:.1f} s"],
        ["Its parse is the library's", "yes" if result["large is the same"] else "no"],
        ["`/health` meanwhile", latency(result["health"])],
        ["A short text meanwhile", latency(result["small"])],
    ]
    publish(result, markdown(rows), options.json, options.output)


if __name__ == "__main__":
    main()
