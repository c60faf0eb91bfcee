"""A result as people may see it. The verdict was reached on the true values, and stays as it is."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from pytest_envfidelity.compare.differences import SHORT_UNITS, contrasted, other_body, short
from pytest_envfidelity.compare.results import Difference, Finding, StepResult
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.excerpts import excerpts, value_excerpts
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.redaction.echoes import CUT
from pytest_envfidelity.redaction.placeholders import REDACTED
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.trees.formats import LINES

_LONGEST_CELL = 200


def teach(redactor: Redactor, steps: Iterable[StepResult]) -> None:
    """Let it learn both sides of a probe, and give it to each step."""
    for result in steps:
        exchange = result.step.exchange
        redactor.learn(exchange.call, exchange.answer, exchange.credentials)
        redactor.learn(result.call or exchange.call, result.answer)
        result.redactor = redactor


def redactor_of(result: StepResult) -> Redactor:
    if result.redactor:
        return result.redactor
    teach(redactor := Redactor(), [result])
    return redactor


def redacted_result(result: StepResult) -> StepResult:
    """Its call and its answers stay as they were."""
    if not (result.differences or result.remaining or result.error):
        return result
    shown = {id(each): redacted_difference(each, result) for each in (*result.differences, *result.remaining)}
    differences, remaining = (
        tuple(shown[id(each)] for each in part) for part in (result.differences, result.remaining)
    )
    error = result.error and redactor_of(result).excerpt(result.error)
    return replace(result, differences=differences, remaining=remaining, error=error)


def redacted_difference(difference: Difference, result: StepResult) -> Difference:
    """Its texts are made anew from the redacted values, since a cut could part a secret from its name."""
    redactor, shown = redactor_of(result), difference
    if difference.category == "refused":
        shown = replace(difference, env=redactor.excerpt(f"{difference.env}{CUT}").removesuffix(CUT))
    elif difference.values is None:
        shown = replace(difference, **_excerpts(difference, redactor))
    elif difference.category not in ("status", "length", "order"):
        shown = _of_bodies(difference, result) or _of_values(difference, redacted_lines(difference, result), redactor)
    live, env = shown.live, shown.env
    if shown.whole:
        live, env = excerpts(*shown.whole, SHORT_UNITS, id_pairs=set(result.id_pairs))
    return replace(difference, live=live, env=env, note=difference.note and redactor.excerpt(difference.note))


def _of_bodies(difference: Difference, result: StepResult) -> Difference | None:
    """None unless it is about two whole bodies that are not both JSON."""
    recorded, answer = result.step.exchange.answer, result.answer
    if difference.pointer or difference.header or result.trees or not (recorded and answer):
        return None
    if recorded.body.kind == answer.body.kind == "json":
        return None
    live, env = map(redactor_of(result).body, (recorded.body, answer.body))
    return difference if live is recorded.body and env is answer.body else other_body(live, env)


def _of_values(difference: Difference, values: tuple[Json, Json], redactor: Redactor) -> Difference:
    live, env = (redacted_value(value, difference, redactor) for value in values)
    if difference.values and live is difference.values[0] and env is difference.values[1]:
        return difference
    texts = difference.live and short(live), difference.env and short(env)
    return contrasted(replace(difference, live=texts[0], env=texts[1], values=(live, env), whole=None))


def redacted_lines(difference: Difference, result: StepResult) -> tuple[Json, Json]:
    """Its values. A line that the redacted text lacks goes, since a secret such as a private key spans several."""
    live, env = difference.values or (None, None)
    recorded, answer, redactor = result.step.exchange.answer, result.answer, redactor_of(result)
    if difference.header or not (recorded and answer and result.trees and result.trees.format == LINES):
        return live, env

    def shown(text: str, body: Body) -> str:
        kept = _lines_kept(redactor, body.value)
        lines = (line if line in kept else redactor.text(line) for line in text.split("\n"))
        return "\n".join(line if line in kept else REDACTED for line in lines)

    return live and shown(live, recorded.body), env and shown(env, answer.body)


@lru_cache(maxsize=2)
def _lines_kept(redactor: Redactor, text: str) -> frozenset[str]:
    return frozenset(redactor.text(text).split("\n"))


def redacted_value(value: Json, difference: Difference, redactor: Redactor) -> Json:
    """One side of a difference, or an item of it."""
    if difference.header and isinstance(value, str):
        return redactor.header(difference.header, value)
    return redactor.value(value, *pointer.split(difference.pointer))


def redacted_pointer(place: str, redactor: Redactor) -> str:
    """An object may be keyed by tokens."""
    return pointer.join(map(redactor.text, pointer.split(place)))


def redacted_finding(finding: Finding, redactor: Redactor) -> Finding:
    """Without its true values."""
    texts = _excerpts(finding, redactor)
    if finding.values:
        live, env = (redactor.value(value, finding.column or "") for value in finding.values)
        if finding.column:
            texts["live"], texts["env"] = value_excerpts(live, env, _LONGEST_CELL)
        else:
            rows = (("live", live), ("env", env))
            texts = {side: row and cut(jsonvalue.dumps_text(row), _LONGEST_CELL) for side, row in rows}
    return replace(finding, key=finding.key and redactor.excerpt(finding.key), values=None, **texts)


def _excerpts(found: Difference | Finding, redactor: Redactor) -> dict[str, Json]:
    return {side: text and redactor.excerpt(text) for side, text in (("live", found.live), ("env", found.env))}
