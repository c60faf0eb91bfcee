"""Both databases, read before a probe's first request and after its last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import SEVERITIES, DatabaseResult
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.schemas import suggestion
from pytest_envfidelity.live.database.comparison import Comparison
from pytest_envfidelity.live.database.model import Snapshot
from pytest_envfidelity.live.database.values import Reading

try:
    from pytest_envfidelity.live.database.address import Address
    from pytest_envfidelity.live.database.snapshot import Selection, names, take_snapshot
except ImportError:
    raise InputError("--env-db", "needs SQLAlchemy", "Run `pip install 'pytest-envfidelity[db]'`.") from None

_NOT_RUN = DatabaseResult(error="the databases were not compared, since the probe did not run to its end")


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
        self._before: tuple[Snapshot, Snapshot] | None = None
        self._result = _NOT_RUN

    def forget(self) -> None:
        """Call before a probe's resets."""
        self._before, self._result = None, _NOT_RUN

    def before_requests(self) -> None:
        self._before = self._snapshots()

    def after_requests(self, id_pairs: Iterable[tuple[str, str]] = ()) -> None:
        """`id_pairs` are the baseline's and the environment's ids that the answers showed to be the same."""
        if self._before and (after := self._snapshots()):
            self._result = self._compare(self._before, after, id_pairs)

    def result(self) -> DatabaseResult:
        return self._result

    def _snapshots(self) -> tuple[Snapshot, Snapshot] | None:
        try:
            live, env = (take_snapshot(address, self._selection) for address in self._addresses)
        except EnvironmentFailure as error:
            self._result = DatabaseResult(error=str(error))
            return None
        return live, env

    def _compare(
        self, before: tuple[Snapshot, Snapshot], after: tuple[Snapshot, Snapshot], id_pairs: Iterable[tuple[str, str]]
    ) -> DatabaseResult:
        if mistake := self._mistake(after):
            return DatabaseResult(error=mistake)
        reading = Reading(exact=self._options.exact, window=self._options.clock_window, now=datetime.now(UTC))
        reading.learn(id_pairs)
        earlier = Comparison(*before, reading, self._rules)
        later = Comparison(*after, reading, self._rules, earlier)
        old = Counter(found.identity for found in earlier.found)
        findings = []
        for finding, identity in later.found:
            old[identity] -= 1
            findings.append(replace(finding, preexisting=old[identity] >= 0))
        findings.sort(key=lambda finding: (-SEVERITIES.index(finding.severity), finding.preexisting))
        gap = max(later.gaps, default=None)
        return DatabaseResult(
            tuple(findings), tuple(sorted(later.matches)), later.not_compared(), later.rules_used(), gap
        )

    def _mistake(self, snapshots: tuple[Snapshot, Snapshot]) -> str | None:
        """A wrong URL or a misspelled table must not pass as two equal databases."""
        tables = sorted({name for snapshot in snapshots for name in (*snapshot.tables, *snapshot.left_out)})
        if not tables:
            return "neither database has a table. Check --env-baseline-db and --env-db."
        for pattern in self._selection.include:
            if not any(names(pattern, table) for table in tables):
                return f"--env-db-include: neither database has a table {pattern!r}. {suggestion(pattern, tables)}"
        if not any(snapshot.tables for snapshot in snapshots):
            return "--env-db-exclude leaves no table to compare. Narrow it."
        return None
