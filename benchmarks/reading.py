"""Time and peak memory of reading a capture of 100 MB, inferring its manifest and replaying it, in each of its forms.

    python benchmarks/reading.py CORPUS/gitea/capture.har

The capture is repeated with other ids. A packed file is measured against what it unpacks to. The peer is `json.load`
of the HAR, which does no more than parse it. Each figure comes from a process of its own. POSIX only.
"""

import argparse
import base64
import gzip
import hashlib
import io
import itertools
import json
import re
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.rea.envelope import evidence_id_of
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.simulator.replay import Replay

NUMBER_IN_PATH = re.compile(r"(?<=[a-z]/)\d+(?=[/?.]|$)")
EMOJI = "\N{FILE CABINET}"  # one such character makes Python hold a whole text at four bytes a character


def repeated(capture: Path) -> Iterator[dict]:
    entries = json.loads(capture.read_bytes())["log"]["entries"]
    for copy in itertools.count():
        for entry in entries:
            url = NUMBER_IN_PATH.sub(rf"\g<0>{copy:06}", entry["request"]["url"])
            yield {**entry, "request": {**entry["request"], "url": url}}


def up_to(size: int, entries: Iterator[dict], items_of: Callable[[int, dict], list[dict]]) -> list[dict]:
    items = []
    while size > 0:
        new = items_of(len(items), next(entries))
        size -= len(json.dumps(new))
        items += new
    return items


def har(entries: Iterator[dict], size: int) -> str:
    log = {"comment": EMOJI, "entries": up_to(size, entries, lambda _, entry: [entry])}
    return json.dumps({"log": log}, ensure_ascii=False)


def evidence(operation: str, result: dict) -> bytes:
    document = {"operation": operation, "normalized_result": result, "limitations": [EMOJI]}
    return json.dumps({"evidence_id": evidence_id_of(document), **document}, ensure_ascii=False).encode()


def inspection(entries: Iterator[dict], size: int) -> bytes:
    records = up_to(size, entries, lambda ordinal, entry: [{"ordinal": ordinal, "reported": entry}])
    return evidence("inspect_web_network_capture", {"format": "har", "records": records})


def scenario(entries: Iterator[dict], size: int) -> bytes:
    return evidence("capture_browser_scenario", {"events": {"items": up_to(size, entries, events)}})


def events(number: int, entry: dict) -> list[dict]:
    request, response, made = entry["request"], entry["response"], []
    for phase, stored in (("request", request.get("postData", {})), ("response", response["content"])):
        data = stored.get("text", "").encode()
        body = {"state": "captured", "content": base64.b64encode(data).decode(), "bytes": len(data)}
        body |= {"sha256": hashlib.sha256(data).hexdigest(), "media_type": stored.get("mimeType")}
        made += [
            {"kind": phase, "method": request["method"], "url": {"url": request["url"]}, "status": response["status"]},
            {"kind": "network-content", "phase": phase, "body": body, "headers": {"items": entry[phase]["headers"]}},
        ]
    return [{**event, "transaction_id": f"request-{number}"} for event in made]


def zipped(data: bytes) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large.har", data)
    return buffer.getvalue()


FORMS: dict[str, Callable[[Iterator[dict], int], bytes]] = {
    "json.load": lambda entries, size: har(entries, size).encode(),
    "har": lambda entries, size: har(entries, size).encode(),
    "gzip": lambda entries, size: gzip.compress(har(entries, size).encode(), 1),
    "zip": lambda entries, size: zipped(har(entries, size).encode()),
    "utf-16": lambda entries, size: har(entries, size // 2).encode("utf-16"),
    "inspection": inspection,
    "scenario": scenario,
}


def write(path: Path, form: str, capture: Path, size: int) -> None:
    path.write_bytes(FORMS[form](repeated(capture), size))


def cost(path: Path, form: str) -> tuple[float, int]:
    started = time.process_time()
    if form == "json.load":
        json.loads(path.read_bytes())
    else:
        capture = read_recording(path)
        replay = Replay(capture, infer_manifest([capture]))
        for _, call, _ in capture.answered:
            replay.answer(call)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--megabytes", type=int, default=100)
    arguments = parser.parse_args()
    size = arguments.megabytes * 1_000_000
    print(f"{'form':12}{'CPU s':>8}{'peak MB':>9}{'x size':>8}")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        path = Path(folder, "large")
        for form in arguments.forms:
            processes.submit(write, path, form, arguments.capture, size).result()
            seconds, peak = processes.submit(cost, path, form).result()
            print(f"{form:12}{seconds:8.1f}{peak / 1e6:9.0f}{peak / size:8.1f}", flush=True)


if __name__ == "__main__":
    main()
