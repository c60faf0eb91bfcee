"""Fuzz the plan reader: any file gives one InputError, or a plan whose calls can be built.

pip install atheris
python benchmarks/fuzz/plan.py -max_total_time=600
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pytest_envfidelity", "yaml"]):
    from pytest_envfidelity.core.errors import InputError, Refused
    from pytest_envfidelity.core.messages import Answer
    from pytest_envfidelity.live.baseline import outline_live
    from pytest_envfidelity.live.plan import Progress, is_plan, read_plan

SEEDS = (
    "headers:\n  Authorization: Bearer ${TOKEN}\nsteps:\n  - name: order\n    method: POST\n    path: /orders\n"
    "    json: {item: tea, n: [1.10, no, null]}\n    save: {order: /id, next: 'header:Location'}\n"
    "  - path: /orders/{order}.json?a={order}\n    query: {b: [007, {order}]}\n  - path: {next}\n",
    "definitions: [&a {x: !!str 1}]\nsteps:\n  - {path: /, form: {<<: *a, y: \"\\u00e9\\ud800\"}, save: {all: ''}}\n"
    '  - path: /a\n    headers: {Content-Type: application/json}\n    body: |\n      {"q": "{a{b}} {all:text}"}\n',
    '{"plan_format": 1, "steps": [{"path": "/a", "json": {"query": "{a{b}}"}, "save": {"i": "/list/0"}},'
    ' {"path": "/{i}", "method": "put", "json": ["{i}", 1e3, "\\ud83d\\ude00"]}]}',
)
ANSWER = Answer.json(200, {"id": 7, "list": ["a/b\n\ud800"]}, [("Location", "http://app.test/a?b#c")])


def read_one(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    is_plan(path)
    try:
        plan = read_plan(path)
    except InputError:
        return
    assert len(outline_live(plan, None)) == len(plan.steps)
    progress = Progress(plan)
    for step in plan.steps:
        with suppress(Refused):
            call = progress.call(step)
            assert call.path.startswith("/")
            assert call.target.isascii()
            assert step.json is None or call.body.kind in ("json", "deep")
        progress.save(step, ANSWER)


def main() -> None:
    os.environ["TOKEN"] = "a secret"
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup([*sys.argv, str(corpus)], lambda data: read_one(Path(scratch, "plan"), data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
