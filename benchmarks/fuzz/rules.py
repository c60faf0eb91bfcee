"""Fuzz the parsers of paths, rules and accepted changes, and the rules on a step. Needs `pip install atheris`.

python benchmarks/fuzz/rules.py -max_total_time=600
"""

import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pytest_envfidelity"]):
    from pytest_envfidelity.compare.options import Judged
    from pytest_envfidelity.compare.results import Difference
    from pytest_envfidelity.compare.rules.allowances import Allowances
    from pytest_envfidelity.compare.rules.load import accepted_in, rules_in
    from pytest_envfidelity.compare.rules.noise import noise_between, pattern_for
    from pytest_envfidelity.compare.rules.paths import parse_path, spell_path
    from pytest_envfidelity.core.errors import InputError
    from pytest_envfidelity.core.messages import Answer

SOURCE = Path("fuzzed.json")
PATH_PIECES = ("body", "headers", "$", ".", "..", "*", "[", "]", "[]", "0", "/", "~", "'", '"', "\\", "a", "b")
PATTERN_PIECES = (
    "(",
    ")",
    "(?P<id>",
    "(?",
    "[",
    "]",
    "{",
    "}",
    "999",
    "+",
    "*",
    "|",
    "\\",
    "\\d",
    "a",
    "\\g<",
    ">",
    "1",
)
TEXT_PIECES = ("2026-03-02", "T10:00:00", ".", "/", "-", "12", "e", "9f3aB7c1", "1790000000", "=", " ", "http://a")
OPTIONS = {
    "ignore": (),
    "regex": ("pattern", "replace"),
    "sort": ("by",),
    "round": ("digits", "mode"),
    "tolerance": ("abs", "rel"),
}


def text(data, pieces):
    return "".join(
        data.PickValueInList(list(pieces)) if data.ConsumeIntInRange(0, 7) else data.ConsumeUnicode(2)
        for _ in range(data.ConsumeIntInRange(0, 9))
    )


def value(data, depth=2):
    makers = [lambda: None, data.ConsumeBool, data.ConsumeFloat, lambda: data.ConsumeInt(12)]
    makers.append(lambda: text(data, TEXT_PIECES))
    if depth:
        makers.append(lambda: [value(data, depth - 1) for _ in range(data.ConsumeIntInRange(0, 3))])
        makers.append(lambda: {key: value(data, depth - 1) for key in "ab"})
    return data.PickValueInList(makers)()


def rule(data):
    kind = data.PickValueInList(list(OPTIONS))
    path = data.PickValueInList(["$.a", "$..*", "$", text(data, PATH_PIECES)])
    likely = {
        "pattern": text(data, PATTERN_PIECES),
        "replace": text(data, PATTERN_PIECES),
        "by": text(data, PATH_PIECES),
        "digits": data.ConsumeIntInRange(-31, 31),
        "mode": "half_up",
    }
    members = {key: likely[key] if key in likely and data.ConsumeBool() else value(data) for key in OPTIONS[kind]}
    return {"path": path, "rule": kind, "reason": "fuzzed", **members}


def check_path(data):
    try:
        path = parse_path(text(data, PATH_PIECES))
    except ValueError:
        return
    if path.part == "body":
        assert parse_path(spell_path(path.selectors)) == path


def check_step(data):
    change = {"path": text(data, PATH_PIECES), "approver": "a", "reason": "b", "cases": text(data, ("::", "0", "-"))}
    live, env = value(data), value(data)
    found = (Difference(data.PickValueInList(["value", "clock-format"]), "/a", values=(live, env)),)
    step = Judged("p.har", 0, "t", Answer.json(200, {"a": live}), Answer.json(200, {"a": env}), found, lambda *_: [])
    with suppress(InputError):
        allowances = Allowances(rules_in({"rules": [rule(data) for _ in range(data.ConsumeIntInRange(1, 2))]}, SOURCE))
        allowances.excuse(step)
        allowances.equal_in_column("t", "a", live, env)
    with suppress(InputError):
        Allowances((), accepted_in({"accepted": [change]}, SOURCE)).excuse(step)


def check_learning(data):
    """Whatever is learned must load."""
    for noise in noise_between(text(data, TEXT_PIECES), text(data, TEXT_PIECES), ("http://a", "http://b")) or ():
        pattern = pattern_for(noise.kind, [noise], ids=data.ConsumeBool())
        rules_in({"rules": [{"path": "$", "rule": "regex", "pattern": pattern, "reason": "learned"}]}, SOURCE)


def run_one(raw):
    data = atheris.FuzzedDataProvider(raw)
    data.PickValueInList([check_path, check_step, check_learning])(data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, run_one)
    atheris.Fuzz()
