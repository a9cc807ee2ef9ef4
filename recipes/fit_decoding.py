"""Give a trained parser the rules and decoding weights that training would give it today.

    python recipes/fit_decoding.py en-fast -o models/en-fast

The rules come from the model's own training files, and the weights and confidences from its dev
files, as its configuration names them. The networks stay as they are: only `model.json` changes,
with its dev scores left as they were.
"""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

import msgspec

from arcspan.api import load
from arcspan.families.contract import Data
from arcspan.families.dependency.decoding import fit_decoding
from arcspan.families.pipeline.calibration import calibrate
from arcspan.families.settings import Source
from arcspan.formats.files import atomic_output
from arcspan.runtime import pipeline
from arcspan.runtime.folder import MANIFEST, ModelFolder
from arcspan.runtime.tokenizer import Tokenizer
from arcspan.runtime.transitions.parser import TransitionParser
from arcspan.training.data import read_treebanks


def read_data(folder: ModelFolder) -> Data:
    given = folder.manifest.configuration
    files = (msgspec.convert(given[part], list[str | Source]) for part in ("train", "dev"))
    train, dev = (read_treebanks(each, given.get("encoding")) for each in files)
    return Data(train, dev)


def refitted(model: str, output: Path) -> ModelFolder:
    folder, nlp = ModelFolder.open(model), load(model)
    if isinstance(nlp, TransitionParser):
        logits = folder.manifest.network["normalise"]
        fitted = {"decoding": fit_decoding(nlp.with_decoding, read_data(folder), logits)}
    elif isinstance(nlp, pipeline.Pipeline):
        tokenizer = Tokenizer.load(folder.read)
        fitted = {"calibration": calibrate(nlp.annotator, tokenizer, read_data(folder))}
    else:
        raise SystemExit(f"{model} is not a pipeline or a transition-based parser.")
    network = folder.manifest.network | msgspec.to_builtins(fitted)
    files = {name: folder.read(name) for name in folder.manifest.checksums}
    return ModelFolder.of(output, msgspec.structs.replace(folder.manifest, network=network), files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name or a folder")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder, or its own")
    arguments = parser.parse_args()
    source, output = ModelFolder.open(arguments.model).path, arguments.output
    if output.exists() and not output.samefile(source):
        raise SystemExit(f"{output} exists, and is not the model's own folder.")
    manifest = refitted(arguments.model, output).content({})[MANIFEST]
    if not output.exists():
        shutil.copytree(source, output)
    with atomic_output(output / MANIFEST) as file:
        file.write(manifest)


if __name__ == "__main__":
    main()
