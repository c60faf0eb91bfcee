import errno
import gzip
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from pytest_envfidelity.core import files
from pytest_envfidelity.core.errors import InputError

TEXT = '{"name":\r\n "Zoë"}'


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, pack):
    (tmp_path / "f").write_bytes(pack(TEXT.encode(encoding)))
    assert files.read_json(tmp_path / "f") == {"name": "Zoë"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "is empty"),
        (b'{"a": "b', "cut short"),
        (b"{\n'a': 1}", "line 2, column 1"),
        (TEXT.encode("cp1252"), r"not UTF-8 text \(line 2\)"),
        (gzip.compress(b"{}")[:-6], "damaged or cut gzip"),
        (b"[" * 100_000, "nested past the limit"),
        (b"1" * 5000, "4300 digits"),
        (b" " * (2 << 20), "limit of 1 MiB"),
        (gzip.compress(b" " * (2 << 20)), "limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, data, message):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.json: .*{message}"):
        files.read_json(tmp_path / "bad.json", limit=1 << 20)


def test_a_small_file_that_unpacks_past_the_limit_is_refused_without_the_memory_to_hold_it(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 100)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 64 MiB"):
            files.read_json(tmp_path / "a.gz", limit=64 << 20)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "report.json"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        files.write_atomically(path, b"new")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_a_file_that_a_reader_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 2, Path.replace

    def held(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)
    files.write_atomically(tmp_path / "a.har", b"new")
    assert ((tmp_path / "a.har").read_bytes(), refusals) == (b"new", [])


def test_a_kill_while_writing_leaves_the_old_file(tmp_path):
    path = tmp_path / "known.json"
    path.write_bytes(b"old")
    script = (
        "import os, sys, pathlib; from pytest_envfidelity.core import files; "
        "os.fsync = lambda _: os._exit(9); files.write_atomically(pathlib.Path(sys.argv[1]), b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('{\n<<<<<<< ours\n"a": 1}', "merge conflict"),
        ('{// why\n"a": 1}', "comment"),
        ('{"a": [1,\n]}', "comma before the closing"),
        ('{"a": 1\n"b": 2}', "Add a comma"),
        ("```json\n{}\n```", "Markdown fence"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": “b”}', "straight double quotes"),
        (r'{"pattern": "\d+"}', r"backslash twice, as in \\\\d"),
        ('{"steps": [{"tool": "a", "probe": "p", "tool": "b"}]}', "'tool' twice"),
    ],
)
def test_a_slip_in_a_hand_edit_is_named(text, remedy):
    with pytest.raises(InputError, match=remedy):
        files.parse_edited_json(text.encode(), "known.json")


def test_a_file_that_is_named_as_gzip_is_written_so(tmp_path):
    files.write_json(tmp_path / "known.json.GZ", [1])
    assert gzip.decompress((tmp_path / "known.json.GZ").read_bytes()) == b"[\n  1\n]\n"
