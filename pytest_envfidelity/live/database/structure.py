"""How two tables are built differently. What the environment lacks weighs more than what it adds."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_envfidelity.compare.results import Finding, Severity
from pytest_envfidelity.live.database.model import Column, Table


def structure_findings(name: str, live: Table | None, env: Table | None, *, same_dialect: bool) -> Iterator[Finding]:
    """Across dialects, only what they spell alike is compared: tables, columns and keys."""

    def finding(kind: str, severity: Severity, was: object, now: object, column: str | None = None) -> Finding:
        ours, theirs = (None if value is None else str(value) for value in (was, now))
        return Finding(kind, name, severity, False, None, column, ours, theirs)

    if live is None or env is None:
        yield finding("table-lost", "major", None, None) if live else finding("table-added", "minor", None, None)
        return
    if not live.columns or not env.columns:  # it could not be read, and is reported as that
        return
    for column in dict.fromkeys([*live.columns, *env.columns]):
        was, now = live.columns.get(column), env.columns.get(column)
        if was is None or now is None:
            yield finding("column-lost" if was else "column-added", "major" if was else "minor", was, now, column)
        elif same_dialect and str(was) != str(now):
            yield finding("column-changed", _weight(was, now), was, now, column)
    if live.key != env.key:
        yield finding("key-changed", "major", ", ".join(live.key) or "no key", ", ".join(env.key) or "no key")
    if same_dialect:
        yield from (finding("constraint-lost", "major", it, None) for it in sorted(live.constraints - env.constraints))
        yield from (finding("constraint-added", "minor", None, it) for it in sorted(env.constraints - live.constraints))
        yield from (finding("index-lost", "minor", it, None) for it in sorted(live.indexes - env.indexes))
        yield from (finding("index-added", "minor", None, it) for it in sorted(env.indexes - live.indexes))


def _weight(was: Column, now: Column) -> Severity:
    return "minor" if (was.type, was.nullable) == (now.type, now.nullable) else "major"
