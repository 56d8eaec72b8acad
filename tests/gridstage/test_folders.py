"""Writing whole or not at all, even when the writer is killed."""

import os
import subprocess
import sys
import time

import pytest

from gridstage.results.folders import replacing, require_free

KILLED = """
import os, pathlib, sys
from gridstage.results.folders import replacing

with replacing(pathlib.Path("out")) as new:
    new.mkdir()
    (new / "figures").write_text("new")
    if sys.argv[1] == "writing":
        os._exit(9)
    os.replace = lambda *_: os._exit(9)
"""


def kill_a_writer(folder, moment="writing"):
    assert subprocess.run([sys.executable, "-c", KILLED, moment], cwd=folder).returncode == 9
    (left,) = folder.glob(".gridstage-*")
    return left


def write_something(folder):
    with replacing(folder / "other") as new:
        new.touch()
    return sorted(os.listdir(folder))


@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_the_next_writer_clears_up_after_a_killed_one_and_the_old_folder_survives(write, tmp_path, moment):
    old = write("out/figures", "old")
    kill_a_writer(tmp_path, moment)
    assert write_something(tmp_path) == ["other", "out"]
    assert old.read_text() == "old"


def test_what_a_killed_writer_left_does_not_make_a_folder_taken(tmp_path):
    kill_a_writer(tmp_path)
    require_free(tmp_path)
    assert os.listdir(tmp_path) == []


def test_a_writer_at_work_and_the_users_own_folders_are_left_alone(write, tmp_path):
    own = write(".gridstage-settings/mine", "mine")
    os.utime(own.parent, (0, 0))
    with replacing(tmp_path / "slow") as new:
        new.write_text("whole")
        write_something(tmp_path)
    assert ((tmp_path / "slow").read_text(), own.read_text()) == ("whole", "mine")


def test_a_writer_on_another_host_gets_a_day(tmp_path):
    left = kill_a_writer(tmp_path)
    (left / "host").write_text("another node of the cluster")
    assert write_something(tmp_path) == [left.name, "other"]
    os.utime(left, (time.time() - 25 * 3600,) * 2)
    assert write_something(tmp_path) == ["other"]
