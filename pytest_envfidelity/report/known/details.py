"""How wrong a value is, in the words of a mark: its type, its size, and the part that differs."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.compare.results import Difference, Finding, StepResult
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.excerpts import common_start
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.core.tokens import tokens
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.known.marks import Mark
from pytest_envfidelity.report.known.parts import differing_parts, without_equal_lines
from pytest_envfidelity.report.known.sides import Side, no_side
from pytest_envfidelity.report.known.sketches import Word, sketch, words, written
from pytest_envfidelity.report.redacted import redacted_difference, redacted_lines, redacted_value
from pytest_envfidelity.trees.leaves import TEXT

_MOST_WORDS_WHOLE = 24
"""Longer texts are recorded by the parts that differ."""

_Both = tuple[Side, Side]


def details_of(difference: Difference, result: StepResult, sides: _Both, redactor: Redactor) -> Mark:
    category, recorded = difference.category, result.step.exchange.answer
    if category == "refused":
        return {"env": sketch(redacted_difference(difference, result).env or "", sides[1])}
    if category in ("status", "missing-field") or difference.values is None:
        return {}
    keys = [difference.header] if difference.header else pointer.split(difference.pointer)
    if category == "value" and not keys and recorded and result.answer:
        bodies = recorded.body, result.answer.body
        if bodies[0].kind != bodies[1].kind or bodies[0].kind == "bytes":
            return _of_bodies(*bodies, sides, redactor)
    live, env = (redacted_value(value, difference, redactor) for value in redacted_lines(difference, result))
    name = next((key for key in reversed(keys) if not key.isdecimal() and key != TEXT), "")
    if category == "length":
        return _of_lengths(live, env, difference.unpaired, sides, name)
    if category == "order":
        return {"env": _order(env, [theirs for _, theirs in difference.pairs])}
    if category == "extra-field":
        return {"env": sketch(env, sides[1], name)}
    return _of_values(live, env, sides, name)


def details_of_finding(finding: Finding, redactor: Redactor) -> Mark:
    side = no_side()
    if finding.values is None:
        return {name: redactor.text(text) for name, text in (("live", finding.live), ("env", finding.env)) if text}
    live, env = (redactor.value(value, finding.column or "") for value in finding.values)
    if finding.column:
        return _of_values(live, env, (side, side), finding.column)
    return {"lacks": _labels([live], side, "")} if env is None else {"adds": _labels([env], side, "")}


def _of_values(live: Json, env: Json, sides: _Both, name: str) -> Mark:
    if isinstance(live, str) and isinstance(env, str):
        texts = without_equal_lines(live, env)
        ours, theirs = words(texts[0], sides[0], name), words(texts[1], sides[1], name)
        if max(len(ours), len(theirs)) > _MOST_WORDS_WHOLE or texts != (live, env):
            return {"parts": differing_parts(ours, theirs)}
    # What the application holds is no part of the fault where the environment has another type.
    is_retyped = isinstance(live, jsonvalue.CONTAINERS) or (env is None and isinstance(live, str))
    return {
        "live": jsonvalue.type_name(live) if is_retyped else sketch(live, sides[0], name),
        "env": sketch(env, sides[1], name),
    }


def _of_lengths(live: Json, env: Json, unpaired: Sequence[Sequence[int]], sides: _Both, name: str) -> Mark:
    mark = {"live": counted(len(live), "item"), "env": counted(len(env), "item")}
    for member, items, alone, side in zip(("lacks", "adds"), (live, env), unpaired, sides, strict=True):
        if alone:
            mark[member] = _labels([items[index] for index in alone], side, name)
    return mark


def _labels(items: list[Json], side: Side, name: str) -> str:
    """Enough to tell these items from others: of an object, the texts that hold no id or clock."""
    labels = []
    for item in items:
        if isinstance(item, jsonvalue.CONTAINERS):
            texts = jsonvalue.texts_in(item) if isinstance(item, list) else _own_texts(item)
            rows = (words(text, side) for text in sorted(texts) if not text.isdecimal())
            plain = [row for row in rows if row and not any(map(_is_fresh, row))]
            labels.append([Word("("), *_joined(plain, ", "), Word(")")])
        else:
            labels.append(words(jsonvalue.dumps_text(item), side, name))
    return written(_joined(labels, " "))


def _is_fresh(word: Word) -> bool:
    return word.text is None or word.blank[:1] == ("time",)


def _joined(rows: list[list[Word]], separator: str) -> list[Word]:
    ordered = sorted(rows, key=lambda row: [word.outline for word in row])
    return [word for row in ordered for word in (Word(separator), *row)][1:]


def _own_texts(item: dict[str, Json]) -> set[str]:
    """Those of its members and of theirs, since many APIs keep an entity under `attributes` or `node`."""
    members = [
        inner for member in item.values() for inner in (member.values() if isinstance(member, dict) else [member])
    ]
    return {member for member in members if isinstance(member, str)}


def _order(items: list[Json], places: list[int]) -> str:
    """Random ids make a new order in each run wherever they decide it."""
    if any(token.kind in ("uuid", "random") for item in items[:1] for token in tokens(jsonvalue.dumps_text(item))):
        return "another order"
    return written([Word(f"{place} ") for place in places]).strip()


def _of_bodies(live: Body, env: Body, sides: _Both, redactor: Redactor) -> Mark:
    if env.kind in ("json", "text"):
        return {"live": live.kind, "env": f"{env.kind} {sketch(redactor.body(env).value, sides[1])}"}
    if env.kind in ("none", "unknown"):
        return {"live": live.kind, "env": env.kind}
    # Archives and documents hold clocks, so a digest would never come again.
    start, end = common_start(live.data, env.data), common_start(live.data[::-1], env.data[::-1])
    alike = f"the first {_about(start)} and the last {_about(end)} are right"
    return {"live": live.kind, "env": f"{_about(len(env.data))} bytes, of which {alike}"}


def _about(number: int) -> str:
    return str(Word(str(number), ("about",)))
