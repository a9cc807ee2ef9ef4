"""Where a pipeline's time goes on one core, and how near it comes to the core's matrix throughput.

The text is speed.py's. A stage's time leaves out that of the other stages within it, except that
the second opinion keeps its own encoding. Operations are the multiplications and additions of the
affine layers; the core's throughput is that of arcspan's integer kernel on one product that fits
the cache.
"""

from __future__ import annotations

import argparse
import time
import timeit
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

import arcspan
from arcspan.families.pipeline import annotator, operators, transformer
from arcspan.families.pipeline.heads.arcs import ArcHead
from arcspan.families.pipeline.heads.entities import EntityHead
from arcspan.families.pipeline.heads.spans import SpanHead
from arcspan.families.pipeline.heads.tags import Tagger
from arcspan.families.pipeline.joint import JointDecoder
from arcspan.kernels import matmul as products
from arcspan.parsing import bilstm as recurrent
from arcspan.parsing.embedder import Embedder
from arcspan.parsing.subwords import Subwords
from arcspan.parsing.tokenizer import atoms
from arcspan.parsing.tokenizer import model as tokenizer
from benchmarks.common import add_output_options, machine, markdown, model_name, positive, publish
from benchmarks.pretrained.speed import WARM_UP_WORDS
from benchmarks.pretrained.texts import count_words, held_out, raw_samples

REST = "Documents and comments"
STAGES: dict[str, list[tuple[Any, str]]] = {
    "Atoms": [(atoms.Atoms, "of")],
    "Tokenizer's network": [(tokenizer.Tokenizer, "_score")],
    "Second opinion on sentence ends": [(annotator.Annotator, "end_features")],
    "Building tokens and sentences": [(tokenizer.Tokenizer, "__call__")],
    "Work on spellings": [(Embedder, "__call__"), (Subwords, "cut")],
    "Encoder": [
        (recurrent.RecurrentEncoder, "_encode"),
        (transformer.TransformerEncoder, "_encode"),
    ],
    "Tags": [(Tagger, "__call__")],
    "Arcs": [(ArcHead, "vectors"), (ArcHead, "choose")],
    "Spans": [(SpanHead, name) for name in ("edges", "choose", "phrases")],
    "Entities": [(EntityHead, "decode"), (EntityHead, "fill")],
    "Rules and agreement": [(JointDecoder, "__call__")],
    "Lemmas, confidences and columns": [(annotator.Annotator, "annotate")],
}
WHOLE = ("Tokenizer's network", "Second opinion on sentence ends")


class Profile:
    """Wraps the parser's methods, and charges time and operations to the stage that is running."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = dict.fromkeys([*STAGES, REST], 0.0)
        self.operations: Counter[str] = Counter()
        self.stage, self.since = REST, time.perf_counter()
        for stage, methods in STAGES.items():
            for owner, name in methods:
                setattr(owner, name, self._timed(stage, getattr(owner, name)))
        self._count(products.Dense, "padded", lambda out, layer, _: out.size * layer.inputs)
        self._count(operators.IntegerProduct, "__call__", lambda out, _, x: out.size * x.shape[1])
        self._count(recurrent.RecurrentEncoder, "_encode", self._recurrent_size)

    def switch(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[self.stage] += now - self.since
        self.stage, self.since = stage, now

    def reset(self) -> None:
        self.switch(REST)
        self.seconds, self.operations = dict.fromkeys(self.seconds, 0.0), Counter()

    def _timed(self, stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **named: Any) -> Any:
            outer = self.stage
            self.switch(outer if outer in WHOLE else stage)
            result = method(*arguments, **named)
            self.switch(outer)
            return result

        return timed

    def _count(self, owner: Any, name: str, size: Callable[..., int]) -> None:
        method = getattr(owner, name)

        def counted(*arguments: Any, **named: Any) -> Any:
            inside = "Encoder" if name == "_encode" and self.stage not in WHOLE else self.stage
            result = method(*arguments, **named)
            self.operations[inside] += 2 * size(result, *arguments, **named)
            return result

        setattr(owner, name, counted)

    @staticmethod
    def _recurrent_size(states: Any, encoder: Any, *_: Any) -> int:
        """Of the products with the previous states; the others are counted as `Dense` layers."""
        directions = [dense for layer in encoder._layers for dense in layer.from_state]
        return len(states) * sum(dense.inputs * dense.width for dense in directions)


def peak_throughput() -> float:
    """Operations a second in the best of many runs of a product that fits the cache."""
    layer = products.Dense.of(np.ones((256, 512), np.int8), np.ones(256, np.float32))
    rows = products.Rows.of(np.ones((64, 512), np.float32))
    return 2 * 64 * 512 * 256 / min(timeit.repeat(lambda: layer(rows), number=1, repeat=2000))


def profile_model(model: str, profile: Profile, words: int, peak: float) -> dict[str, Any]:
    parser = arcspan.load(model, threads=1)
    (warm_up,), timed = raw_samples([WARM_UP_WORDS]), held_out("test", words)
    list(parser.pipe(warm_up))
    profile.reset()
    for _ in parser.pipe(timed):
        pass
    profile.switch(REST)
    total = sum(profile.seconds.values())
    seconds = profile.seconds | {"All": total}
    operations = profile.operations + Counter(All=profile.operations.total())
    stages = {
        stage: {
            "time": round(took / total, 3),
            "throughput": round(operations[stage] / took / peak, 3),
        }
        for stage, took in seconds.items()
        if took
    }
    return {"words_per_second": round(count_words(timed) / total), "stages": stages}


def render(result: dict[str, Any]) -> str:
    models = result["models"]
    rows = [["Stage", *(f"{name}: {x}" for name in models for x in ("time", "throughput"))]]
    for stage in [*STAGES, REST, "All"]:
        shares = [model["stages"].get(stage, {}) for model in models.values()]
        values = (share.get(key) for share in shares for key in ("time", "throughput"))
        rows.append([stage, *(f"{value:.1%}" if value else "" for value in values)])
    speeds = "; ".join(
        f"{name} {each['words_per_second']:,} words/s" for name, each in models.items()
    )
    return f"{markdown(rows)}\n\nThe core's throughput: {result['peak_gops']} Gop/s. {speeds}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--words", type=positive, default=25_000, help="default: %(default)s")
    add_output_options(parser)
    options = parser.parse_args()
    peak, profile = peak_throughput(), Profile()
    models = {model_name(m): profile_model(m, profile, options.words, peak) for m in options.models}
    result = {"benchmark": "profile", "machine": machine(), "peak_gops": round(peak / 1e9)}
    result["models"] = models
    publish(result, render(result), options.json, options.output)


if __name__ == "__main__":
    main()
