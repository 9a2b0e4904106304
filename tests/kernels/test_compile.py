"""The kernel cache, on a small package of kernels in a new process each time."""

import os
import subprocess
import sys

PROGRAM = """
import logging, lreap.kernels
logging.basicConfig(level=logging.INFO)
lreap.kernels.__path__.append(".")
from lreap.kernels.outer import answer
print(answer(1))
"""
HELPER = """
from lreap.kernels.compile import kernel
@kernel
def helper(x):
    return x + {}
"""
OUTER = """
from lreap.kernels.compile import kernel
from lreap.kernels.helper import helper
@kernel
def answer(x):
    return helper(x)
"""


def test_a_changed_helper_or_a_damaged_cache_only_costs_a_compilation(tmp_path):
    def run():
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", PROGRAM]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "Compiling code" in done.stderr

    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert run() == (2, True)
    (tmp_path / "helper.py").write_text(HELPER.format(20))
    assert run() == (21, True)

    for file in tmp_path.glob("cache/**/*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(), run(), run()] == [(21, True), (21, True), (21, False)]

    # A folder in a file's place can be neither read nor replaced, even by root.
    for file in tmp_path.glob("cache/**/*.nbi"):
        file.unlink()
        file.mkdir()
    assert run() == (21, False)


def test_with_nowhere_to_save_kernels_the_remedy_is_named(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    # A file in a folder's place stops even root.
    (blocked := tmp_path / "__pycache__").touch()
    folders = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(blocked))
    command = [sys.executable, "-c", PROGRAM]
    variables = os.environ | folders
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("NUMBA_CACHE_DIR")) == ("2\n", 1)
    assert "happens once" not in done.stderr
