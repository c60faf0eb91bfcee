"""Whatever a file holds, reading it gives a result or one message."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.files import parse_json, write_json
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.large import parse_large
from pytest_envfidelity.recording.rea.canonical import canonical_json
from pytest_envfidelity.recording.rea.envelope import evidence_id_of
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.simulator.replay import Replay
from tests.support import har_entry, read_json, write_har

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


def places(value):
    """Each container in `value`, with one of its keys."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def spoiled(document, data, path):
    everywhere = list(places(document.get("normalized_result", document)))
    for _ in range(4):
        container, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
        container[key] = data.draw(values)
    if "evidence_id" in document:
        document["evidence_id"] = evidence_id_of(document)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["capture.har", "capture.json", "probe-browser.json"])
@given(data=st.data())
def test_a_spoiled_recording_is_read_or_refused(samples, tmp_path, name, data):
    with suppress(InputError):
        recording = read_recording(spoiled(read_json(samples / name), data, tmp_path / name))
        assert all((exchange.call is None) == bool(exchange.unusable) for exchange in recording.exchanges)
        assert len({exchange.ordinal for exchange in recording.exchanges}) == len(recording.exchanges)


@pytest.mark.parametrize("ours", [True, False])
@given(data=st.data())
def test_a_spoiled_manifest_is_refused_or_replays_recorded_answers(samples, tmp_path, ours, data):
    capture = read_recording(samples / "capture.json")
    document = manifest_document(infer_manifest([capture])) if ours else read_json(samples / "manifest.json")
    with suppress(InputError):
        replay = Replay(capture, read_manifest(spoiled(document, data, tmp_path / "m.json"), capture))
        answers = filter(None, (replay.answer(call) for _, call, _ in capture.answered))
        assert all(answer.status in (200, 201, 204, 404) for answer in answers)


@given(st.lists(st.tuples(values, values, st.sampled_from([200, 201, 404])), min_size=1, max_size=3))
def test_what_is_written_is_read_back(tmp_path, calls):
    entries = [har_entry("POST /a?b=c", answer, status, sent=sent) for sent, answer, status in calls]
    first = read_recording(write_har(tmp_path / "first.har", entries))
    write_json(tmp_path / "second.har", har_document(first.exchanges, first.origin, Redactor()))
    assert read_recording(tmp_path / "second.har").exchanges == first.exchanges


@given(st.lists(values, max_size=4), st.booleans(), st.sampled_from([None, 1]))
def test_a_lazy_array_equals_a_parsed_one(items, escaped, indent):
    text = json.dumps({"log": {"entries": items}}, ensure_ascii=escaped, indent=indent)
    assert list(parse_large(text.encode(), "a.har", {("log", "entries"): 4})["log"]["entries"]) == items


@given(values, st.integers(0, 60), st.integers(0, 2), st.sampled_from(["", *'[]{}",:\\1é']))
def test_a_large_document_is_refused_just_where_a_small_one_is(item, at, length, slip):
    text = json.dumps({"log": {"pages": item, "entries": [1, item]}})
    data = (text[:at] + slip + text[at + length :]).encode()

    def outcome(parse, *limits):
        with suppress(InputError):
            return json.dumps(parse(data, "a.har", *limits), default=list)

    assert outcome(parse_large, {("log", "entries"): 9}) == outcome(parse_json)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_canonical_number_is_the_same_double(number):
    assert float(canonical_json(number)) == number
