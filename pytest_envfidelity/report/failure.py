"""The text of a failed step, for its test and for a user's own `assert`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.compare.results import DatabaseResult, Difference, Step, StepResult
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, cut, printable
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report import wording
from pytest_envfidelity.report.hints import HINTS, hint_for
from pytest_envfidelity.report.history import NO_HISTORY, History
from pytest_envfidelity.report.records import MAX_DIFFERENCES, database_record, difference_records, id_pairs
from pytest_envfidelity.report.redacted import redactor_of

_LONGEST_TARGET = 200
_MOST_ID_PAIRS = 8
_MOST_IMPLIED = 3


def failure_lines(result: StepResult, history: History = NO_HISTORY) -> list[str]:
    """A headline, each difference with both values, and what helps to read them. Safe for any terminal."""
    return [printable(line) for line in _step_lines(result, history, redactor_of(result))]


def difference_lines(differences: Sequence[Difference]) -> list[str]:
    """The differences alone, for an `assert` that has no step at hand."""
    nowhere = StepResult(Step(Exchange(0, None, None), None, ""), 0)
    return [printable(line) for line in _difference_lines(differences, nowhere)]


def _step_lines(result: StepResult, history: History, redactor: Redactor) -> Iterator[str]:
    recorded = result.step.exchange.call
    title = f"step {result.step.ordinal}"
    if recorded:
        title = f"{recorded.method} {cut(redactor.text(recorded.target), _LONGEST_TARGET)}"
    if result.error is not None:
        yield f"{title}: no verdict: {redactor.excerpt(result.error)}"
        return
    if result.step.unobserved:
        yield f"{title}: not compared ({result.step.unobserved})"
        return
    differences = result.remaining or result.differences
    if not differences:
        yield f"{title}: the answers agree"
        return
    categories = ", ".join(dict.fromkeys(difference.category for difference in differences))
    excused = "" if result.remaining else ", excused by rules or accepted changes"
    yield f"{title}: {counted(len(differences), 'difference')} ({categories}){excused}"
    implied = _implied_by_status(differences, result)
    yield from _difference_lines([each for each in differences if each.category != implied or each.header], result)
    if implied:
        yield f"  {implied}: the members of the answer that succeeded are not listed"
    if history.follows is not None:
        yield f"  follows from step {history.follows}, a write that went otherwise in the environment"
    elif hint := hint_for(result, differences[0]):
        yield f"  hint: {HINTS[hint]}"
    yield from _context(result, redactor)


def _implied_by_status(differences: Sequence[Difference], result: StepResult) -> str | None:
    """An error lacks every member of a success. Many such lines would bury the error's own, which say why."""
    live, env = result.step.exchange.answer, result.answer
    categories: list[str] = [difference.category for difference in differences]
    if not (live and env and "status" in categories) or (live.status < 400) == (env.status < 400):
        return None
    implied = "missing-field" if live.status < 400 else "extra-field"
    return implied if categories.count(implied) > _MOST_IMPLIED else None


def _difference_lines(differences: Sequence[Difference], result: StepResult) -> Iterator[str]:
    for difference in difference_records(differences, result):
        yield f"  {wording.place(difference)} [{difference['severity']}]"
        yield from _sides(difference, "application")
    if len(differences) > MAX_DIFFERENCES:
        yield f"  and {len(differences) - MAX_DIFFERENCES} more"


def _sides(difference: Json, live_name: str) -> Iterator[str]:
    category = difference.get("category")
    if category == "refused":
        yield f"    reason: {difference.get('env', '')}"
    elif "live" in difference or "env" in difference:
        yield f"    {live_name + ':':12} {difference.get('live', '(absent)')}"
        yield f"    environment: {difference.get('env', '(absent)')}"
    elif category in wording.CATEGORY_MEANINGS:
        yield f"    {wording.CATEGORY_MEANINGS[category]}"
    if "note" in difference:
        yield f"    {difference['note']}"


def _context(result: StepResult, redactor: Redactor) -> Iterator[str]:
    recorded, sent = result.step.exchange.call, result.call
    if recorded and sent and sent.target != recorded.target:
        yield f"  sent as: {sent.method} {cut(redactor.text(sent.target), _LONGEST_TARGET)}"
    if result.ignored_query:
        yield f"  query names that the tool does not take: {', '.join(map(redactor.text, result.ignored_query))}"
    if pairs := id_pairs(result, redactor):
        yield f"  ids mapped: {wording.some([f'{live} -> {env}' for live, env in pairs], _MOST_ID_PAIRS)}"
    if result.answer and (facts := result.answer.facts).source:
        yield f"  answer: {facts.source}" + (f" ({redactor.remark(facts.reason)})" if facts.reason else "")
    if result.remaining and len(result.differences) > len(result.remaining):
        yield f"  rules or accepted changes excuse {len(result.differences) - len(result.remaining)} more"


def database_lines(result: DatabaseResult, redactor: Redactor) -> list[str]:
    """The same for the two databases after a probe."""
    return [printable(line) for line in _database_lines(result, redactor)]


def _database_lines(result: DatabaseResult, redactor: Redactor) -> Iterator[str]:
    record = database_record(result, 0, redactor)
    if record["error"]:
        yield f"the databases could not be compared: {record['error']}"
    elif result.findings:
        tables = wording.some(list(dict.fromkeys(finding.table for finding in result.findings)), 10)
        yield f"the databases differ in {tables}: {counted(len(result.findings), 'finding')}"
    else:
        yield f"the databases agree in {counted(len(result.tables_compared), 'table')}"
    for finding in record["findings"][:MAX_DIFFERENCES]:
        yield f"  {wording.finding(finding)}"
        yield from _sides(finding, "baseline")
    if len(result.findings) > MAX_DIFFERENCES:
        yield f"  and {len(result.findings) - MAX_DIFFERENCES} more"
    for table, reason in result.not_compared:
        yield f"  {table} was not compared: {reason}"
