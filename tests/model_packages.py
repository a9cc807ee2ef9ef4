"""Packages of models, installed as pip would install them, in a folder of one test."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored" / "0.1.0" / "models"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution with these stored models by name, and gives its package's folder.

    At first arcspan-languages has no model, also where the real one is installed.
    """
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    def add(distribution, models, entry="models = {module}"):
        stem = distribution.replace("-", "_")
        package, record = site / f"{stem}_data", site / f"{stem}-1.0.dist-info"
        for name, stored in models.items():
            shutil.copytree(STORED / stored, package / name)
            (package / "__init__.py").write_text("raise SystemExit('a model is data')")
        record.mkdir(exist_ok=True)
        (record / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        entries = f"[arcspan.models]\n{entry.format(module=package.name)}\n"
        (record / "entry_points.txt").write_text(entries)
        importlib.invalidate_caches()
        os.utime(site, ns=(0, site.stat().st_mtime_ns + 10**9))  # its listing is cached by time
        return package

    add("arcspan-languages", {}, entry="")
    return add
