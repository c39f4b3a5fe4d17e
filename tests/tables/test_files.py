import os

import pytest

from gpuclust.tables.files import atomic_file, atomic_folder


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def write(folder, names, outdated=(), fail=False):
    with atomic_folder(folder, outdated) as draft:
        for name in names:
            (draft / name).write_text("new")
        if fail:
            raise KeyboardInterrupt


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "deep" / "out", "ab", fail=True)
    assert contents(tmp_path) == {}


def test_outdated_files_go_and_others_stay(tmp_path):
    for name in ("a", "stale", "mine"):
        (tmp_path / name).write_text("old")
    write(tmp_path, "ab", outdated=["stale", "absent"])
    assert contents(tmp_path) == {"a": "new", "b": "new", "mine": "old"}


def test_a_move_that_fails_undoes_the_others(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "c").mkdir()
    with pytest.raises((IsADirectoryError, PermissionError)):
        write(tmp_path, "abc")
    assert contents(tmp_path) == {"a": "old", "c": False}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    for name in "ab":
        (tmp_path / name).touch(0o600)
    write(tmp_path, "a")
    with atomic_file(tmp_path / "b") as file:
        file.write(b"new")
    assert contents(tmp_path) == {"a": "new", "b": "new"}
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
