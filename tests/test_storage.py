import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

from lreap import LreapError
from lreap.storage import locked, write_arrays


def write(path):
    write_arrays(path, "sample", 1, {}, {"values": np.arange(3)})


def test_a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_own(tmp_path):
    usual, file = tmp_path / "usual", tmp_path / "file"
    usual.touch()
    write(file)
    assert file.stat().st_mode == usual.stat().st_mode
    file.chmod(0o640)
    write(file)
    assert file.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [file, usual]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_a_plain_file_is_replaced(tmp_path, make):
    make(tmp_path / "special")
    with pytest.raises(LreapError, match="not a plain file"):
        write(tmp_path / "special")
    assert not (tmp_path / "special").is_file()


@pytest.mark.parametrize("mode", [None, 0o444])
def test_a_lock_file_that_another_account_left_still_locks(mode):
    fcntl = pytest.importorskip("fcntl")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        model = Path(folder, "model")
        with locked(model):
            (lock_file,) = Path(folder).iterdir()
            assert lock_file.stat().st_mode & 0o777 == 0o666
        if mode:
            lock_file.touch()
            lock_file.chmod(mode)
        account = os.geteuid()
        os.seteuid(account or 65_534)  # root may write to any file
        try:
            with locked(model), lock_file.open() as rival, pytest.raises(BlockingIOError):
                fcntl.flock(rival, fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            os.seteuid(account)
