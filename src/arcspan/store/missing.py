"""What to say when a model is not there: the names that are, or the commands that get it."""

from __future__ import annotations

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from arcspan.datasets.languages import TREEBANKS, WITH_TRAIN_PART, language_code, language_name
from arcspan.document import ModelError
from arcspan.store.finding import MANIFEST, holds_model, is_name, named_models
from arcspan.store.packages import LANGUAGES_PACKAGE, PACKAGED_LANGUAGES
from arcspan.system.paths import FilePath

_PIP = f'"{sys.executable}" -m pip install'  # this Python's environment may not be the active one


def _languages_source() -> str | None:
    """The languages package in the clone or the repository that pip installed arcspan from."""
    from importlib.metadata import distributions
    from urllib.request import url2pathname

    for distribution in distributions(name="arcspan"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if vcs := origin.get("vcs_info"):
            return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}#subdirectory=languages"
        if "dir_info" in origin:
            folder = Path(url2pathname(urlsplit(origin["url"]).path), "languages")
            return os.fspath(folder) if folder.is_dir() else None
    return None


def _installing(code: str) -> str:
    source = _languages_source()
    return (
        f"{language_name(code)} comes in the package {LANGUAGES_PACKAGE}. "
        f"In a clone of arcspan, run\n  {_PIP} ./languages"
    ) + (f'\nor, in any folder,\n  {_PIP} "{source}"' if source else "")


def _training(code: str) -> str:
    treebank, whole = f"ud/{TREEBANKS[code]}", code in WITH_TRAIN_PART
    data = treebank if whole else f"{treebank}/test.conllu.gz"
    output = f"{code}-model" if os.path.lexists(code) else code
    commands = [
        *([] if find_spec("torch") else [f'{_PIP} ".[train]"  # in a clone of arcspan']),
        f"arcspan data fetch {treebank}",
        f"arcspan train --train {data} --minutes 20 -o {output}",
    ]
    caveat = "" if whole else ", from a test part, since its treebank has little else"
    first = f"No {language_name(code)} model is installed. This trains one in the folder {output}"
    return "\n  ".join([f"{first}{caveat}:", *commands])


def how_to_get(code: str) -> str:
    """The commands that install or train a model of a language that has a treebank."""
    return _installing(code) if code in PACKAGED_LANGUAGES else _training(code)


def missing_model(model: FilePath) -> ModelError:
    cause = "there is no such folder"
    if os.path.isdir(model):  # noqa: PTH112 (Path's can raise)
        cause = f"it has no {MANIFEST}"
    models = named_models()
    name = os.fspath(model).removeprefix(f"{LANGUAGES_PACKAGE}:")
    if is_name(model) and (code := language_code(name)) and code in TREEBANKS:
        own = f"The folder {code} holds a model: name that to use it. " * holds_model(code)
        return ModelError(f"{model} is not a model: {cause}. {own}{how_to_get(code)}")
    bundled = ", ".join(name for name, each in models.items() if not each.package)
    installed = ", ".join(name for name, each in models.items() if each.package)
    return ModelError(
        f"{model} is not a model: {cause}; the bundled models are {bundled}"
        + f", and the installed ones {installed}" * bool(installed)
    )
