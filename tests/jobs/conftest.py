from functools import cache

import pytest
from cli.conftest import command  # noqa: F401

from arcspan.api import load_parser
from arcspan.formats import limits
from arcspan.jobs import units
from arcspan.store.loading import FoundModel

load_once = cache(load_parser)
_models = {}


@pytest.fixture
def models_loaded_once(monkeypatch):
    """Commands in this process share each bundled model."""
    load = FoundModel.load

    def cached(stored, *options, **named):
        if not (stored.folder and stored.folder.name):
            return load(stored, *options, **named)
        key = stored.folder.name, *options, *named.items()
        if key not in _models:
            _models[key] = load(stored, *options, **named)
        return _models[key]

    monkeypatch.setattr(FoundModel, "load", cached)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """Parts and units of a few sentences, so that a small corpus has many."""
    monkeypatch.setattr(limits, "PART_CHARACTERS", 150)
    monkeypatch.setattr(units, "UNIT_CHARACTERS", 450)


@pytest.fixture
def parse(command, models_loaded_once):
    """Run `arcspan parse`."""
    return lambda line, **options: command("parse", *line.split(), **options)
