"""Both databases, read before a probe's first request and after its last."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import SEVERITIES, DatabaseResult
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.schemas import suggestion
from pytest_envfidelity.live.database.comparison import Comparison
from pytest_envfidelity.live.database.model import Snapshot
from pytest_envfidelity.live.database.origins import History
from pytest_envfidelity.live.database.values import Reading

try:
    from pytest_envfidelity.live.database.address import Address
    from pytest_envfidelity.live.database.snapshot import Selection, names, take_snapshot
except ImportError:
    raise InputError("--env-db", "needs SQLAlchemy", "Run `pip install 'pytest-envfidelity[db]'`.") from None

_NOT_RUN = DatabaseResult(error="the databases were not compared, since the probe did not run to its end")
_SHARED = "both URLs lead to this one table"
_QUIET_SECONDS, _MOST_READINGS = 0.2, 10
"""A task may still write after the last answer. So the databases are read until they stand still for this long."""


class DatabaseCheck:
    """One check can serve probe after probe. It holds no connection in between."""

    def __init__(
        self,
        baseline_url: str,
        url: str,
        *,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        max_rows: int = 10_000,
        leniency: Allowances | None = None,
        options: CompareOptions | None = None,
        timeout: float = 30.0,
    ) -> None:
        self._addresses = Address(baseline_url, "--env-baseline-db", timeout), Address(url, "--env-db", timeout)
        if self._addresses[0].is_same(self._addresses[1]):
            raise InputError("--env-db", "is the baseline's database too", "Give each version its own.")
        self._selection = Selection(include, exclude, max_rows)
        self._rules = leniency or Allowances()
        self._options = options or CompareOptions()
        self.histories: tuple[History, History] | None = None
        """The baseline's and the environment's, for the caller to note each step in."""
        self._result = _NOT_RUN

    def forget(self) -> None:
        """Call before a probe's resets."""
        self.histories, self._result = None, _NOT_RUN

    def before_requests(self) -> None:
        if before := self._snapshots():
            started = time.time()
            self.histories = History(before[0], started), History(before[1], started)

    def after_requests(self, id_pairs: Iterable[tuple[str, str]] = ()) -> None:
        """`id_pairs` are the baseline's and the environment's ids that the answers showed to be the same."""
        if self.histories and (after := self._settled()):
            self._result = self._compare(self.histories, after, id_pairs)

    def result(self) -> DatabaseResult:
        return self._result

    def _snapshots(self) -> tuple[Snapshot, Snapshot] | None:
        try:
            live, env = (take_snapshot(address, self._selection) for address in self._addresses)
        except EnvironmentFailure as error:
            self._result = DatabaseResult(error=str(error))
            return None
        return _without_shared(live, env), _without_shared(env, live)

    def _settled(self) -> tuple[Snapshot, Snapshot] | None:
        last = self._snapshots()
        for _ in range(_MOST_READINGS - 1 if last else 0):
            time.sleep(_QUIET_SECONDS)
            previous, last = last, self._snapshots()
            if last is None or last == previous:
                break
        return last

    def _compare(
        self, histories: tuple[History, History], after: tuple[Snapshot, Snapshot], id_pairs: Iterable[tuple[str, str]]
    ) -> DatabaseResult:
        if mistake := self._mistake(after):
            return DatabaseResult(error=mistake)
        reading = Reading(*histories, exact=self._options.exact, window=self._options.clock_window)
        reading.learn(id_pairs, after)
        earlier = Comparison(histories[0].before, histories[1].before, reading, self._rules)
        later = Comparison(*after, reading, self._rules, earlier)
        old = Counter(found.identity for found in earlier.found)
        findings = []
        for finding, identity in later.found:
            old[identity] -= 1
            findings.append(replace(finding, preexisting=old[identity] >= 0))
        findings.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.preexisting))
        gap = max(later.gaps, default=None)
        error = None if findings or later.matches else _nothing_readable(after)
        return DatabaseResult(
            tuple(findings), tuple(sorted(later.matches)), later.not_compared(), later.rules_used(), gap, error
        )

    def _mistake(self, snapshots: tuple[Snapshot, Snapshot]) -> str | None:
        """A wrong URL or a misspelled table must not pass as two equal databases."""
        tables = sorted({name for snapshot in snapshots for name in (*snapshot.tables, *snapshot.left_out)})
        if not tables:
            return "neither database has a table. Check --env-baseline-db and --env-db."
        for pattern in self._selection.include:
            if not any(names(pattern, table) for table in tables):
                return f"--env-db-include: neither database has a table {pattern!r}. {suggestion(pattern, tables)}"
        if any(snapshot.tables for snapshot in snapshots):
            return None
        if _SHARED in snapshots[0].left_out.values():
            return "--env-baseline-db and --env-db lead to the same tables. Give each version its own."
        if self._selection.exclude:
            return "--env-db-exclude leaves no table to compare. Narrow it."
        return "no table is on the search path of --env-baseline-db or --env-db. Check its schemas."


def _without_shared(own: Snapshot, other: Snapshot) -> Snapshot:
    """Two URLs of one database: a table that both reach would agree with itself, and the other's schema is no gap."""
    theirs = {other.homes[name] for name in other.tables if name in other.homes}
    shared = {name for name in own.tables if name in own.homes and own.homes[name] == other.homes.get(name)}
    left_out = {name: why for name, why in own.left_out.items() if "*" not in name or own.homes.get(name) not in theirs}
    tables = {name: table for name, table in own.tables.items() if name not in shared}
    return replace(own, tables=tables, left_out=left_out | dict.fromkeys(shared, _SHARED))


def _nothing_readable(snapshots: tuple[Snapshot, Snapshot]) -> str | None:
    """Where no rows were compared, only the user's own limit makes that a pass."""
    tables = (item for snapshot in snapshots for item in snapshot.tables.items())
    causes = (f"{name}: {table.unread}" for name, table in tables if table.unread and not table.is_too_large)
    return next((f"no table could be read; {cause}" for cause in causes), None)
