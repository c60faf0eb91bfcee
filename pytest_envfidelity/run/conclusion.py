"""The end of a run: its report, its files, and whether it passed."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_envfidelity.core import files
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.report.assemble import build_report
from pytest_envfidelity.report.gate import gate
from pytest_envfidelity.report.known.file import write_known
from pytest_envfidelity.report.markdown import markdown
from pytest_envfidelity.run.description import describe_run
from pytest_envfidelity.run.outcome import Outcome
from pytest_envfidelity.run.session import Run


class Conclusion:
    def __init__(self, run: Run, outcomes: Iterable[Outcome], *, finished: bool = True) -> None:
        """`finished` is False if the run was cut short, or if something besides the steps went wrong."""
        self._run, self._settings = run, run.settings
        self.outcomes = sorted(outcomes, key=lambda outcome: (outcome["probe"], outcome["position"]))
        self._sound = finished and not any(outcome["status"] == "error" for outcome in self.outcomes)
        self._tested = {
            (outcome["probe"], outcome["position"]): outcome["observed"]
            for outcome in self.outcomes
            if outcome["observed"]
        }
        stale = (
            run.ledger.stale(self._tested, updating=self._settings.update_known and self._sound) if run.ledger else []
        )
        info = describe_run(run, self.outcomes, stale)
        self.arguments = info.arguments
        self.records = [outcome["record"] for outcome in self.outcomes]
        self.report = build_report(info, self.records)
        self.closing_lines: list[str] = []
        least = self._settings.fail_under
        self._gate = None if least is None else gate(self.report, least)

    def write(self) -> None:
        """Write the files that the options ask for. Raises InputError if one cannot be written."""
        settings, ledger = self._settings, self._run.ledger
        if settings.report:
            files.write_json(settings.report, self.report, finite=True)  # recorded values stand in it as text
        if settings.markdown:
            files.write_atomically(settings.markdown, markdown(self.report))
        if not (settings.known and ledger):
            return
        name = printable(settings.known.name)
        if not settings.update_known:
            if blind := ledger.blind_entries(self._tested):
                entries = counted(blind, "entry", "entries")
                self.closing_lines.append(f"{name} has {entries} that any wrong value fits: run --env-update-known")
        elif self._sound:
            known = ledger.updated(self._tested)
            write_known(settings.known, known)
            self.closing_lines.append(f"{name} now lists {counted(len(known.steps), 'known disagreement')}")
        else:
            self.closing_lines.append(f"{name} was left as it was, since the run had errors or was cut short")

    @property
    def passed(self) -> bool:
        failed = [outcome for outcome in self.outcomes if outcome["status"] == "failed"]
        if self._gate is None:
            return self._sound and self.compared_anything and not failed
        return self._sound and self._gate.is_met and all(outcome["record"]["kind"] != "database" for outcome in failed)

    @property
    def has_errors(self) -> bool:
        return not self._sound

    @property
    def compared_anything(self) -> bool:
        return any(outcome["status"] not in ("skipped", "error") for outcome in self.outcomes)

    def gate_line(self, exit_status: int) -> str | None:
        """The last line of a run under --env-fail-under."""
        if self._gate is None:
            return None
        but = ", but there were errors or other failures" if exit_status and self._gate.is_met else ""
        return f"{self._gate.words}{but}: exit status {exit_status}"
