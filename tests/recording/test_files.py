"""The files that recordings come in, and the files that people give by mistake."""

import gzip
import hashlib
import io
import json
import zipfile

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json
from pytest_envfidelity.recording import source
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.har import entries
from pytest_envfidelity.recording.large import LazyArray, parse_large
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, read_json, write_har


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="saved.har"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return tmp_path / name

    return save


@pytest.fixture(params=["whole", "item by item"])
def either_way(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr("pytest_envfidelity.recording.syntax.LARGE_FROM_BYTES", 0)


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzipped utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "zip": lambda text: zipped({"folder/Mine.HAR": text, "__MACOSX/folder/._Mine.HAR": "x"}),
}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("name", ["probe-har.har", "probe-har.json", "probe-browser.json"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_was_saved_changes_nothing(samples, saved, name, way):
    text = json.dumps(read_json(samples / name), indent=1, ensure_ascii=False)
    path = saved(SAVED_AS[way](text), "Café [1] copy.HAR")
    assert read_recording(path).exchanges == read_recording(samples / name).exchanges


def test_the_id_of_a_har_is_the_digest_of_its_bytes(samples):
    digest = hashlib.sha256((samples / "capture.har").read_bytes()).hexdigest()
    assert read_recording(samples / "capture.har").evidence_id == f"ev_{digest}"


def test_a_playwright_zip_brings_its_bodies(saved):
    entry = har_entry("POST /a")
    entry["request"]["postData"] = {"mimeType": "application/json", "text": "", "_file": "1.json"}
    entry["response"]["content"] = {"size": -1, "_file": "2.json"}
    archive = zipped({"har.har": json.dumps({"log": {"entries": [entry]}}), "1.json": "[1]", "2.json": "[2]"})
    [(_, call, answer)] = read_recording(saved(archive, "a.zip")).answered
    assert (call.body.value, answer.body.value) == ([1], [2])


ENTRIES = {("log", "entries"): 5}


def test_a_large_document_differs_only_in_its_lazy_array():
    items = [{"text": 'é😀\\"]}', "big": 2**70}, [], {"entries": [1]}, 1.5]
    document = {"before": {"log": 1}, "log": {"pages": [{"entries": []}], "entries": items, "é": "é"}, "after": None}
    parsed = parse_large(json.dumps(document, ensure_ascii=False, indent=1).encode(), "a.har", ENTRIES)
    assert isinstance(parsed["log"]["entries"], LazyArray)
    parsed["log"]["entries"] = list(parsed["log"]["entries"])
    assert parsed == document


@pytest.mark.parametrize(
    "rest",
    [b"[1]}} x", b"[1 2]}}", b"[1", b"[1]", b'["a', b"[1], 2: 3}}", b'[1], "a" 3}}', b'[\n"\xe9"]}}', b"[" * 300],
)
def test_a_mistake_in_a_large_document_gets_the_same_message(rest):
    with pytest.raises(InputError) as whole:
        parse_json(b'{"log": {"entries": ' + rest, "a.har")
    with pytest.raises(InputError) as large:
        parse_large(b'{"log": {"entries": ' + rest, "a.har", ENTRIES)
    assert str(large.value) == str(whole.value)


def test_the_column_of_a_mistake_in_a_large_document_counts_characters():
    with pytest.raises(InputError, match="line 2, column 19"):
        parse_large('{"é": 1, "log":\n{"entries": ["é😀" 2]}}'.encode(), "a.har", ENTRIES)


def test_a_large_document_is_refused_at_the_first_item_too_many():
    with pytest.raises(InputError, match="limit of 5 entries"):
        parse_large(b'{"log": {"entries": [1, 2, 3, 4, 5, 6, never read', "a.har", ENTRIES)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("beside", ["0", "NaN", "9" * 30], ids=["plain", "nan", "long"])
@pytest.mark.parametrize("depth", [200, 201, 1000, 5000, 100_000])
def test_the_limit_on_nesting_is_the_same_for_every_parser(saved, beside, depth):
    entry = json.dumps(har_entry("GET /a", headers={"X-Deep": "here"}) | {"time": "beside"})
    entry = entry.replace('"here"', "[" * (depth - 7) + "]" * (depth - 7)).replace('"beside"', beside)
    path = saved(f'{{"log": {{"entries": [{entry}]}}}}'.encode())
    if depth == 200:
        assert read_recording(path).exchanges[0].call.header("x-deep").startswith("[[[")
    else:
        with pytest.raises(InputError, match="limit of 200 levels"):
            read_recording(path)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"log": {"entries": [{"request"', "cut short"),
        (b"hello", "not JSON"),
        (b"<!doctype html>", "HTML or XML"),
        (b"evidence_id: ev_12\nsubject:\n  name: a", "TOON"),
        (b"2031:9:websocket;0:~", "mitmproxy flow"),
        (b"version https://git-lfs.example/spec/v1\n", "Git LFS"),
        (b'{"log": {"entries": ["caf\xe9"]}}', "not UTF-8"),
        pytest.param(b'{"log": ' + b"[" * 100_000, "limit", id="deep"),
        ([1], "not a recording"),
        ({"a": 1}, "not a recording"),
        ({"log": {"entries": {}}}, "no list at log.entries"),
        ({"log": {"entries": []}}, "no entries"),
        ({"code": "invalid_request", "message": "No such file"}, "REA printed .invalid_request: No such file"),
        ({"ok": True, "meta": {}, "data": {}}, "--full-output"),
        ({"records": [{"evidence_id": "ev_1"}]}, "--evidence_output"),
        ({"evidence_id": "ev_1", "operation": "list_strings"}, "operation 'list_strings'"),
        ({"manifest_format": 1, "tools": []}, "a manifest"),
        ({"summary": {}, "probes": []}, "a comparison report"),
        ({"openapi": "3.1.0"}, "OpenAPI"),
        ({"info": {}, "item": []}, "Postman"),
        pytest.param(zipped({"a.har": "{}"})[:-30], "damaged or cut zip", id="cut zip"),
        pytest.param(zipped({"a.txt": ""}), "no HAR", id="other zip"),
        pytest.param(zipped({"a.har": "", "b.har": ""}), "2 HAR files", id="two in a zip"),
        pytest.param(zipped({"trace.trace": ""}), "Playwright trace", id="trace"),
        pytest.param(zipped({"a.har": "{}"}, zipfile.ZIP_BZIP2), "unusual method", id="bzip2"),
    ],
)
def test_a_wrong_file_gets_its_name_the_cause_and_a_remedy(saved, content, cause):
    path = saved(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_recording(path)
    assert caught.value.source == str(path)
    assert caught.value.remedy


@pytest.mark.usefixtures("either_way")
def test_too_many_entries_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "MAX_ENTRIES", 2)
    assert len(read_recording(write_har(tmp_path / "a.har", [har_entry("GET /a")] * 2)).exchanges) == 2
    with pytest.raises(InputError, match="limit of 2 entries"):
        read_recording(write_har(tmp_path / "a.har", [har_entry("GET /a")] * 3))


def test_a_zip_is_refused_by_what_it_would_unpack_to(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_recording(saved(zipped({"a.har": "{}", "body": bytes(1 << 20)})))


def test_a_folder_gives_its_recordings_by_name(tmp_path):
    wanted = ["B.HAR", "a.har.gz", "c.json", "d.zip", "plan.yaml"]
    for name in [*wanted, "README.md", "._a.har", "a" * 40 + ".json", "notes.txt.gz"]:
        (tmp_path / name).touch()
    (tmp_path / "inner.har").mkdir()
    assert [path.name for path in find_recordings(tmp_path, also=(".yaml",))] == wanted
    assert find_recordings(tmp_path / "README.md") == [tmp_path / "README.md"]


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        find_recordings(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        find_recordings(tmp_path / "absent")
