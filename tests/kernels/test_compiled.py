import errno
import os
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numba
import pytest

import arcspan
from arcspan.kernels.fingerprint import source_checksum

SCRIPT = """
import logging
from arcspan.kernels.compiled import compiled

logging.basicConfig(level="INFO")

@compiled
def ratio(a, b):
    return a / b

@compiled
def inverse(a):
    return ratio(1.0, a)

print(inverse(0.0), inverse(2))
"""

NAN_SCRIPT = """
from arcspan.kernels.compiled import compiled

@compiled
def is_nan(a):
    return a != a

@compiled(fastmath=True)
def caller(a):
    return is_nan(a)

print(caller(1.0), is_nan(float("nan")))
"""


@pytest.fixture
def notices(tmp_path):
    """Runs a script with two compiled functions, and counts the notices that it logs."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "temporary").mkdir()
    # A file in place of a folder blocks even a user whom permissions do not bind.
    blocked = str(tmp_path / "script.py")
    environment = os.environ | {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": ""}
    environment["TMPDIR"] = str(tmp_path / "temporary")

    def run():
        command = [sys.executable, tmp_path / "script.py"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.stdout == "inf 0.5\n", result.stderr
        return result.stderr.count("INFO:arcspan:The first run compiles")

    return run


def test_a_function_does_not_inherit_its_first_callers_fast_math(tmp_path):
    (tmp_path / "script.py").write_text(NAN_SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "False True\n", result.stderr


@pytest.mark.skipif(os.name != "posix", reason="folders are blocked in POSIX's way")
class TestWithoutTheUsualCacheFolders:
    def test_a_private_folder_is_used_and_only_the_first_run_says_so(self, tmp_path, notices):
        (tmp_path / "__pycache__").touch()
        assert [notices(), notices()] == [1, 0]
        assert list((tmp_path / "temporary").rglob("*.nbk"))

    def test_a_folder_that_others_can_write_to_is_not_used(self, tmp_path, notices):
        (tmp_path / "__pycache__").touch()
        shared = tmp_path / "temporary" / f"arcspan-cache-{os.getuid()}"
        shared.mkdir()
        shared.chmod(0o777)
        assert notices() == 1
        assert not list(shared.iterdir())


MODULES = {
    "constants": "import numpy as np\nSTEP = 1\nOFFSET = 10\nTABLE = np.array([100])\n",
    "pairs": "from collections import namedtuple\nPair = namedtuple('Pair', 'first second')\n",
    "instructions": """
from numba import types
from numba.extending import intrinsic

def emit(context, builder, signature, arguments):
    return context.get_constant(types.int64, 1000)

@intrinsic
def thousand(typing):
    return types.int64(), emit
""",
    "callee": """
import constants
from arcspan.kernels.compiled import compiled
from constants import STEP, TABLE
from instructions import thousand

@compiled
def total():
    return STEP + constants.OFFSET + TABLE[0] + thousand() + 10000
""",
    "caller": """
from arcspan.kernels.compiled import compiled
from callee import total

@compiled
def kernel(pair):
    return total() + pair.first
""",
}
# Each change, in a file other than the kernel's, adds to its result.
CHANGES = [
    ("constants", "STEP = 1", "STEP = 2", 1),
    ("constants", "OFFSET = 10", "OFFSET = 20", 10),
    ("constants", "[100]", "[200]", 100),
    ("instructions", "1000", "2000", 1000),
    ("callee", "10000", "20000", 10000),
    ("pairs", "first second", "second first", 100000),
]


class Program:
    """The modules above. Each run imports them anew, so only the disk can remember their code."""

    def __init__(self, folder):
        self.folder = folder
        for name, source in MODULES.items():
            (folder / f"{name}.py").write_text(source)

    def run(self):
        """The kernel's result, and whether it came from the cache."""
        source_checksum.cache_clear()
        try:
            kernel = import_module("caller").kernel
            result = kernel(import_module("pairs").Pair(0, 100000))
            return result, bool(kernel.stats.cache_hits)
        finally:
            for name in MODULES:
                sys.modules.pop(name, None)

    def files(self):
        return sorted(self.folder.rglob("*.nbk"))


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return Program(tmp_path)


def test_a_second_run_loads_the_code(program):
    """This fails when one of numba's private names that the cache uses has gone."""
    assert [program.run(), program.run()] == [(11111, False), (11111, True)]


def test_a_change_to_anything_that_a_kernel_reads_replaces_its_code(program):
    expected, _ = program.run()
    files = program.files()
    for name, old, new, gain in CHANGES:
        path = program.folder / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        expected += gain
        assert program.run() == (expected, False), new
    assert program.files() == files


@pytest.mark.parametrize("damage", ["emptied", "cut", "changed"])
def test_a_damaged_file_heals(program, damage):
    program.run()
    for path in program.files():
        content = path.read_bytes()
        changed = content[:999] + bytes([content[999] ^ 1]) + content[1000:]
        path.write_bytes({"emptied": b"", "cut": content[:999], "changed": changed}[damage])
    assert [program.run(), program.run()] == [(11111, False), (11111, True)]


def test_a_full_disk_does_not_fail_the_run(program, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setattr(tempfile, "tempdir", str(program.folder))
    assert [program.run(), program.run()] == [(11111, False), (11111, False)]


def test_files_that_go_unused_are_deleted(program):
    program.run()
    old, foreign = (program.folder / "__pycache__" / name for name in ("gone.f-0.nbk", "a.pyc"))
    old.touch()
    foreign.touch()
    for path in [foreign, *program.files()]:
        os.utime(path, (0, 0))
    (program.folder / "caller.py").write_text(MODULES["caller"] + "\n")
    program.run()
    assert [path.name.split("-")[0] for path in program.files()] == ["caller.kernel"]
    assert foreign.exists()


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_a_cache_that_the_user_cannot_write_to_serves_them(program, monkeypatch):
    """As when root has warmed it in a container image."""
    umask = os.umask(0o022)
    try:
        program.run()
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in program.files()} == {0o644}

    def refuse(*arguments, **keywords):
        raise PermissionError

    with monkeypatch.context() as patch:
        for owner, name in [(Path, "write_bytes"), (Path, "mkdir"), (os, "utime")]:
            patch.setattr(owner, name, refuse)
        assert program.run() == (11111, True)


FINGERPRINTS = """
import importlib, sys
from numba.extending import is_jitted
from arcspan.kernels.fingerprint import fingerprint

for module in map(importlib.import_module, sys.argv[1:]):
    for name, value in vars(module).items():
        if is_jitted(value):
            print(module.__name__, name, type(value._cache).__name__, fingerprint(value))
"""


@pytest.mark.slow
def test_every_kernel_has_the_cache_and_one_fingerprint_in_all_processes():
    root = Path(arcspan.__file__).parent
    modules = [
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in sorted(root.rglob("*.py"))
        if re.search(r"@compiled|import numba|from numba", path.read_text("utf-8"))
    ]
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", FINGERPRINTS, *modules],
            env=os.environ | {"PYTHONHASHSEED": seed},
            text=True,
        ).splitlines()
        for seed in "12"
    )
    assert first == second
    assert {line.split()[2] for line in first} == {"KernelCache"}


def test_without_the_compiler_there_is_one_message():
    command = [sys.executable, "-c", "from arcspan.cli import main; main()", "parse"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, input="Hi.", env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    assert "unset NUMBA_DISABLE_JIT" in result.stderr
    assert len(result.stderr.splitlines()) == 1
