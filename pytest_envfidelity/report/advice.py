"""The command to run next, and commands as text that a shell reads back as the same words."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.report.known.file import LEFT_BY_UPDATES

KNOWN_FILE = "known-disagreements.json"

_PLAIN_ON_WINDOWS = re.compile(r"[\w=:./\\+-]+")


def command_line(words: Sequence[str], *, windows: bool = os.name == "nt") -> str:
    """One printable line, for a POSIX shell or for PowerShell."""
    return " ".join(map(_quote_for_powershell if windows else _quote_for_posix, words))


def _quote_for_posix(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    data = word.encode("utf-8", "surrogateescape" if _is_file_name(word) else "replace")
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in data)
    return "$'" + "".join(plain) + "'"


def _is_file_name(word: str) -> bool:
    """Whether its lone surrogates, if any, stand for a file name's undecodable bytes."""
    return not re.search("[\ud800-\udc7f\udd00-\udfff]", word)


def _quote_for_powershell(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", printable(word)) + "'"


@dataclass(frozen=True)
class Advice:
    reason: str
    options: tuple[str, ...] = ()
    """What to add to the command."""

    def command(self, arguments: Sequence[str], *, with_pytest: bool = True) -> str:
        """The whole command if the run's own `arguments` are known, and otherwise what to add to it."""
        if not arguments:
            return f"add {command_line(self.options)}"
        replaced = {option.partition("=")[0] for option in self.options}
        kept = [argument for argument in arguments if argument.partition("=")[0] not in replaced]
        if with_pytest:
            return command_line(["pytest", *kept, *self.options])
        options = [option for option in self.options if option != "--self-contained-html"]
        return command_line(["envfidelity", "compare", *kept, *options])


def next_step(report: Json) -> Advice:
    """The one thing most worth doing after this run."""
    summary, settings = report["summary"], report["settings"]
    known, failing = summary["known"], summary["verdicts"]["fails"]
    if summary["errors"]:
        return Advice("mend the error, then run the same command again")
    if not failing and any(map(_database_fails, report["probes"])):
        return Advice("see every database finding", ("--html=report.html", "--self-contained-html"))
    stale_steps = any(not line.startswith(LEFT_BY_UPDATES) for line in report["stale_known"])
    if stale_steps or known["fixed"] or known["changed"] or known["expired"]:
        return Advice("review what changed, then bring the known disagreements up to date", ("--env-update-known",))
    if not failing:
        if not summary["steps"] or report["partial"]:
            return Advice("run all steps, for figures that cover every probe")
        if report["stale_known"]:
            return Advice("delete what is stale from the known file; an update keeps patterns and other probes")
        if summary["verdicts"]["known"] and report["causes"]:
            return Advice("fix the first cause, then drop its known disagreements", ("--env-update-known",))
        gaps = any(report["not_proven"].values())
        return Advice("record a probe for what is NOT PROVEN" if gaps else "nothing: no step fails")
    if not known["known"] and (advice := _missing_login(report) or _other_options(report)):
        return advice
    file = () if settings.get("known") else (f"--env-known={KNOWN_FILE}",)
    return Advice("fix the causes, or mark them as known so that only new ones fail", (*file, "--env-update-known"))


def _database_fails(probe: Json) -> bool:
    database = probe.get("database", {})
    return bool(database.get("findings")) and "known" not in database


def _missing_login(report: Json) -> Advice | None:
    is_server = report["settings"].get("environment") in ("http", "url", "app")
    if is_server and any(cause.get("hint", {}).get("kind") == "login" for cause in report["causes"][:1]):
        return Advice("the server answers 401: give it your login with --env-send-header or --env-secret")
    return None


def _other_options(report: Json) -> Advice | None:
    """Options that remove the kinds of failure which this run has."""
    settings = report["settings"]
    unanswered = unmapped = 0
    for result in (result for probe in report["probes"] for result in probe["results"] if "causes" in result):
        kinds = {cause.get("hint", cause["category"]) for cause in result["causes"]}
        unanswered += not kinds.isdisjoint(("not-served", "no-tool", "refused", "replayed"))
        unmapped += "ids" in kinds or ("unmapped-id" in kinds and "follows" not in result)
    reasons, options = [], []
    if unanswered and settings.get("mode") in ("replay", "confirmed"):
        reasons.append(f"predict {counted(unanswered, 'call')} that the capture does not prove")
        options.append("--env-mode=predict")
    if unmapped and settings.get("ids", "named") == "named" and not settings.get("exact"):
        reasons.append(f"map what looks like ids or clocks in {counted(unmapped, 'step')}")
        options.append("--env-ids=inferred")
    return Advice(", and ".join(reasons), tuple(options)) if options else None
