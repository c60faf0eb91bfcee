"""Fuzzes the readers with atheris. Any exception but InputError or Refused is a finding.

    python benchmarks/fuzz/readers.py recording -max_total_time=600
    python benchmarks/fuzz/readers.py manifest -max_total_time=600

A recording that is read goes on through inference, arguments, replay and the HAR writer. A manifest that is read is
used on the sample capture. Further arguments go to libFuzzer; name a saved finding to run it again.
"""

import gzip
import io
import json
import random
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pytest_envfidelity"]):
    from pytest_envfidelity.core.errors import InputError, Refused
    from pytest_envfidelity.core.jsonvalue import dumps
    from pytest_envfidelity.manifest.arguments import admit, arguments_of, call_of
    from pytest_envfidelity.manifest.document import manifest_document, manifest_of
    from pytest_envfidelity.manifest.infer import infer_manifest
    from pytest_envfidelity.manifest.names import fallback_name
    from pytest_envfidelity.manifest.read import read_manifest
    from pytest_envfidelity.recording import read, syntax
    from pytest_envfidelity.recording.rea.envelope import evidence_id_of
    from pytest_envfidelity.recording.write import har_document
    from pytest_envfidelity.redaction.redactor import Redactor
    from pytest_envfidelity.simulator.replay import Replay

SAMPLES = Path(__file__).parents[2] / "tests" / "data" / "samples"
CAPTURE = read.read_recording(SAMPLES / "capture.json")
ODD_VALUES = [None, True, -1, 0, 2**70, 1.5, "", "\ud800", "base64", "path", "a{b}", [], {}, [[]], [{"name": "a"}]]
ODD_NAMES = ["_file", "_isBinary", "encoding", "params", "postData", "text", "scope", "rpc_operation", "query"]
ODD_TEXTS = ["/", "/a=b", "/B('c')", ".json", ":go", "%", "%2F", "%ff", "{", "}", "?a=b", "\ud800", "\n", "/7", "é"]


def use(recording, manifest):
    replay = Replay(recording, manifest)
    for _, call, _ in recording.answered:
        fallback_name(call)
        manifest.nearest(call)
        replay.answer(call)
        if tool := manifest.match(call):
            with suppress(Refused):
                call_of(tool, arguments_of(tool, admit(tool, call)[0]))
    if manifest.tools:
        with suppress(InputError):
            manifest_of(manifest_document(manifest), recording.path, "")


def try_recording(path):
    syntax.LARGE_FROM_BYTES = 0 if path.stat().st_size % 2 else 1 << 30
    recording = read.read_recording(path)
    dumps(har_document(recording.exchanges, recording.origin, Redactor()))
    use(recording, infer_manifest([recording]))


def try_manifest(path):
    use(CAPTURE, read_manifest(path, CAPTURE))


def recording_seeds():
    yield from ((SAMPLES / name).read_bytes() for name in ("probe-har.json", "probe-browser.json"))
    entries = json.loads((SAMPLES / "capture.har").read_bytes())["log"]["entries"]
    for body in ('{"query": "query A { b }"}', '{"jsonrpc": "2.0", "method": "a"}', 'f.req=[[["A"]]]'):
        entries.append({**entries[4], "request": {**entries[4]["request"], "postData": {"text": body}}})
    for start in range(0, len(entries), 2):
        har = json.dumps({"log": {"entries": entries[start : start + 4]}})
        yield har.encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("har.har", har)
    yield from (packed.getvalue(), gzip.compress(har.encode()), har.encode("utf-16"))


def manifest_seeds():
    yield (SAMPLES / "manifest.json").read_bytes()
    yield dumps(manifest_document(infer_manifest([CAPTURE])))


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutate(data, max_size, seed):
    """Mostly changes one value and seals the Evidence again, since changed bytes rarely get past the first check."""
    chance = random.Random(seed)
    with suppress(ValueError, AttributeError, IndexError, RecursionError, OverflowError):
        if chance.random() < 0.85:
            document = json.loads(data)
            container, key = chance.choice(list(places(document.get("normalized_result", document))))
            old = container[key]
            if isinstance(old, str) and chance.random() < 0.4:
                container[key] = atheris.Mutate(old.encode(errors="replace"), len(old) + 32).decode("latin-1")
            elif isinstance(old, str) and chance.random() < 0.7:
                at = chance.choice([len(old), chance.randint(0, len(old))])
                container[key] = old[:at] + chance.choice(ODD_TEXTS) + old[at:]
            else:
                key = chance.choice([key, key, chance.choice(ODD_NAMES)]) if isinstance(container, dict) else key
                container[key] = chance.choice(ODD_VALUES)
            if "evidence_id" in document:
                document["evidence_id"] = evidence_id_of(document)
            return json.dumps(document).encode()[:max_size]
    return atheris.Mutate(data, max_size)


TARGETS = {"recording": (try_recording, recording_seeds), "manifest": (try_manifest, manifest_seeds)}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    target, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        path, corpus = Path(folder, "input"), Path(folder, "seeds")
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)

        def run(data):
            path.write_bytes(data)
            with suppress(InputError):
                target(path)

        named = [argument for argument in sys.argv[2:] if not argument.startswith("-")]
        options = [sys.argv[0], "-max_len=65536", "-len_control=0", "-timeout=20", *sys.argv[2:]]
        atheris.Setup(options if named else [*options, str(corpus)], run, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
