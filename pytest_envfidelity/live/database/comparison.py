"""Everything in which two snapshots differ."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from pytest_envfidelity.compare.results import Finding, Severity
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.live.database.model import Row, Snapshot
from pytest_envfidelity.live.database.rows import RowMatch, spelled
from pytest_envfidelity.live.database.structure import structure_findings
from pytest_envfidelity.live.database.values import Reading, implied_table

_SHOWN = 200


class Found(NamedTuple):
    finding: Finding
    identity: tuple[object, ...]
    """The same for the same difference at another time. A finding's own values are cut short."""


class Comparison:
    """`earlier` is the comparison from before the first request."""

    def __init__(
        self, live: Snapshot, env: Snapshot, reading: Reading, rules: Allowances, earlier: Comparison | None = None
    ) -> None:
        self.live, self.env, self._rules, self._earlier = live, env, rules, earlier
        self.gaps: list[float] = []
        self.matches: dict[str, RowMatch] = {}
        read = {name for name in live.tables.keys() & env.tables.keys() if not self._why_unread(name)}
        for name in (name for name in _referenced_first(live) if name in read):
            references = _references(name, live, read)
            self.matches[name] = RowMatch(name, live.tables[name], env.tables[name], reading, rules, references)
            self.matches[name].match()
        self.found = [found for name in sorted({*live.tables, *env.tables}) for found in self._in_table(name)]

    def not_compared(self) -> tuple[tuple[str, str], ...]:
        reasons = {**self.env.left_out, **self.live.left_out}
        reasons |= {name: why for name in {*self.live.tables, *self.env.tables} if (why := self._why_unread(name))}
        ours, theirs = self.live.definitions, self.env.definitions
        for name in ours.keys() | theirs.keys():
            if name not in ours or name not in theirs:
                reasons[name] = f"only the {'baseline' if name in ours else 'environment'} has it"
            elif ours[name] != theirs[name]:
                reasons[name] = "its two definitions differ"
        if self.live.dialect != self.env.dialect:
            reasons["*"] = "column types, constraints and indexes, which SQLite and PostgreSQL spell differently"
        return tuple(sorted(reasons.items()))

    def rules_used(self) -> tuple[str, ...]:
        used: set[str] = set()
        for name, match in self.matches.items() if self._rules.rule_labels else ():
            rows = (*self.live.tables[name].rows, *self.env.tables[name].rows)
            for column in match.shared:
                used.update(self._rules.used_in_column(name, column, *(row[column] for row in rows)))
        return tuple(label for label in self._rules.rule_labels if label in used)

    def _why_unread(self, name: str) -> str | None:
        tables = (side.tables[name] for side in (self.live, self.env) if name in side.tables)
        return next((table.unread for table in tables if table.unread), None)

    def _in_table(self, name: str) -> Iterator[Found]:
        live, env = self.live.tables.get(name), self.env.tables.get(name)
        for finding in structure_findings(name, live, env, same_dialect=self.live.dialect == self.env.dialect):
            yield Found(finding, (finding,))
        if name in self.matches:
            yield from self._in_rows(self.matches[name])
        elif live and env is None and self._earlier:  # the table is gone, and so is what the baseline wrote to it
            before = self._earlier.live.tables.get(name)
            old = {spelled(row.values()) for row in before.rows} if before else set()
            written = (row for row in live.rows if spelled(row.values()) not in old)
            yield from (_whole_row("row-lost", name, "critical", live.key, row) for row in written)

    def _in_rows(self, match: RowMatch) -> Iterator[Found]:
        name, key = match.name, match.key
        yield from (_whole_row("row-lost", name, "critical", key, row) for row in match.lost)
        for live, env in match.pairs:
            for column in match.differing(live, env, self.gaps):
                values = live[column], env[column]
                shown = _shown(values[0]), _shown(values[1])
                finding = Finding("row-changed", name, "major", False, _key(key, live), column, *shown, values)
                yield Found(finding, (finding, spelled(values)))
        earlier = self._earlier.matches.get(name) if self._earlier and match.added else None
        once_shared = {_identity(key, env) for _, env in earlier.pairs} if earlier and earlier.key == key else set()
        for row in match.added:
            # A row that only the baseline deleted is no new feature, but a write that went missing.
            is_left_over = bool(key) and _identity(key, row) in once_shared
            yield _whole_row("row-added", name, "major" if is_left_over else "minor", key, row)


def _references(name: str, snapshot: Snapshot, read: Container[str]) -> dict[str, str]:
    """The table whose counter gave each column its numbers, also by way of a key that is itself a reference."""
    found = {}
    for column, each in snapshot.tables[name].columns.items():
        target, passed = each.refers_to, set()
        while target and target in read and target not in passed:
            found[column], table = target, snapshot.tables[target]
            passed.add(target)
            target = table.columns[table.key[0]].refers_to if len(table.key) == 1 else None
    return found


def _referenced_first(snapshot: Snapshot) -> list[str]:
    """A row is easier to match once the rows that it refers to are."""
    names = sorted(snapshot.tables, key=lambda name: (len(snapshot.tables[name].key) != 1, name))
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(names, ()))
    for name in names:
        columns = snapshot.tables[name].columns.items()
        targets = (each.refers_to or implied_table(column, snapshot.tables) for column, each in columns)
        order.add(name, *(target for target in targets if target and target != name and target in snapshot.tables))
    with suppress(CycleError):
        return list(order.static_order())
    return names


def _whole_row(kind: str, table: str, severity: Severity, key: Sequence[str], row: Row) -> Found:
    live, env = values = (row, None) if kind == "row-lost" else (None, row)
    shown = None if live is None else _shown(live), None if env is None else _shown(env)
    finding = Finding(kind, table, severity, False, _key(key, row), None, *shown, values)
    return Found(finding, (kind, table, _identity(key, row)))


def _identity(key: Sequence[str], row: Row) -> bytes:
    return spelled(row[column] for column in key or row)


def _key(key: Sequence[str], row: Row) -> str | None:
    return ", ".join(f"{column}={_shown(row[column])}" for column in key) or None


def _shown(value: Json) -> str:
    return cut(jsonvalue.dumps_text(value), _SHOWN)
