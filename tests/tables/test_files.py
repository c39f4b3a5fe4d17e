import os
import sys
from itertools import count

import pytest

from gpuclust.tables import files
from gpuclust.tables.files import atomic_file, atomic_files, atomic_folder

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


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


def test_a_move_that_fails_undoes_the_others(tmp_path, monkeypatch):
    for name in "ac":
        (tmp_path / name).write_text("old")
    rename = files.Path.replace

    def open_in_a_spreadsheet(origin, target):
        if origin == tmp_path / "c":
            raise PermissionError(13, "In use", str(origin), None, str(target))
        return rename(origin, target)

    monkeypatch.setattr(files.Path, "replace", open_in_a_spreadsheet)
    with pytest.raises(PermissionError) as refusal:
        write(tmp_path, "abc")
    assert refusal.value.filename == str(tmp_path / "c")
    assert contents(tmp_path) == {"a": "old", "c": "old"}


def write_loose(folder, names):
    with atomic_files() as draft:
        for name in names:
            with atomic_file(draft(folder / name)) as file:
                file.write(b"new")


def is_interrupted(action, line):
    """Run the action, with Ctrl-C at this line of those that it runs in `files`."""
    lines = count()

    def trace(frame, event, _):
        if frame.f_code.co_filename != files.__file__:
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


@pytest.mark.parametrize(
    ("action", "changes"),
    [
        (lambda at: write(at, "ab", ["stale"]), {"a": "new", "b": "new", "stale": None}),
        (lambda at: write(at / "x" / "y", "a"), {"x": False, "x/y": False, "x/y/a": "new"}),
        (lambda at: write_loose(at, "ab"), {"a": "new", "b": "new"}),
        (lambda at: write_loose(at, "a"), {"a": "new"}),
    ],
    ids=["a folder", "a new folder", "two files", "one file"],
)
def test_all_files_or_none_under_ctrl_c_at_any_line(tmp_path, action, changes):
    before = {"a": "old", "stale": "old"}
    after = {name: text for name, text in (before | changes).items() if text is not None}
    outcomes = []
    for line in count():
        (folder := tmp_path / str(line)).mkdir()
        for name, text in before.items():
            (folder / name).write_text(text)
        interrupted = is_interrupted(lambda at=folder: action(at), line)
        found = {
            path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
            for path in folder.rglob("*")
        }
        outcomes.append([before, after].index(found))
        if not interrupted:
            break
    assert (outcomes[0], outcomes[-1]) == (0, 1)
    assert outcomes == sorted(outcomes)


@posix
def test_a_link_stays_and_its_target_is_written(tmp_path):
    (out := tmp_path / "out").mkdir()
    (kept := tmp_path / "kept").mkdir()
    for name in "ac":
        (kept / name).write_text("old")
    for name in "abc":  # b leads to no file yet
        (out / name).symlink_to(kept / name)
    (tmp_path / "latest").symlink_to(out)
    write(tmp_path / "latest", "a", outdated="c")
    write_loose(out, "b")
    assert contents(kept) == {"a": "new", "b": "new", "c": "old"}
    assert {path.name: path.is_symlink() for path in out.iterdir()} == {"a": True, "b": True}


@posix
def test_what_is_no_ordinary_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, target in {"a": "pipe", "b": "b", "c": "d", "e": "absent/e"}.items():
        (tmp_path / name).symlink_to(target)
    causes = {"a": "not an ordinary", "b": "not an ordinary", "cd": "Two", "e": "does not exist"}
    for names, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            write_loose(tmp_path, names)
    assert sorted(contents(tmp_path)) == [*"abce", "pipe"]


@posix
def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    for name in "ab":
        (tmp_path / name).touch(0o600)
    write(tmp_path, "a")
    with atomic_file(tmp_path / "b") as file:
        file.write(b"new")
    assert contents(tmp_path) == {"a": "new", "b": "new"}
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
