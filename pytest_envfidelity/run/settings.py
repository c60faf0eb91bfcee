"""Every option, declared once for pytest's command line, its ini file, the envfidelity command and the Python API."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pytest_envfidelity.core.errors import InputError


class Settings(NamedTuple):
    """A field is named after its option, without `--env-`."""

    probes: tuple[Path, ...] = ()
    evidence: Path | None = None
    manifest: Path | None = None
    mode: Literal["replay", "confirmed", "predict"] | None = None
    recording: Path | None = None
    url: str | None = None
    http: str | None = None
    app: str | None = None
    reset: str | None = None
    send_header: tuple[str, ...] = ()
    timeout: float = 30.0
    ids: Literal["named", "inferred"] = "named"
    headers: bool = False
    rules: Path | None = None
    accepted: Path | None = None
    known: Path | None = None
    update_known: bool = False
    fail_on: Literal["minor", "major", "critical"] = "minor"
    fail_under: float | None = None
    report: Path | None = None
    markdown: Path | None = None
    transcript: Path | None = None
    baseline: str | None = None
    baseline_reset: str | None = None
    baseline_ref: str | None = None
    start: str | None = None
    exact: bool = False
    clock_window: float = 3600.0
    baseline_db: str | None = None
    db: str | None = None
    db_include: tuple[str, ...] = ()
    db_exclude: tuple[str, ...] = ()
    db_max_rows: int = 10_000

    @property
    def has_baseline(self) -> bool:
        """Whether the expected answers come from a running server, and not from the probes."""
        return bool(self.baseline or self.baseline_ref)


ENVIRONMENT_OPTIONS = ("mode", "recording", "url", "http", "app", "baseline_ref")
"""Each of these names the environment, so a run takes at most one."""


def _ratio(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError
    return float(text)


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e9:
        raise ValueError
    return float(text)


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


_KINDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "RATIO": (_ratio, "a number from 0 to 1, such as 0.9"),
    "SECONDS": (_seconds, "a number of seconds above 0, such as 2.5"),
    "N": (_count, "a whole number above 0"),
}


class Option(NamedTuple):
    name: str
    metavar: str
    """Also the kind of value: a path, a key of _KINDS, choices joined by `|`, other text, or nothing for a switch."""
    help: str

    @property
    def flag(self) -> str:
        return "--probe" if self.name == "probes" else "--env-" + self.name.replace("_", "-")

    @property
    def key(self) -> str:
        """The ini key, which is also the argparse destination."""
        return f"env_{self.name}"

    @property
    def repeats(self) -> bool:
        return isinstance(Settings._field_defaults[self.name], tuple)

    @property
    def is_path(self) -> bool:
        return self.metavar in ("PATH", "DIR")

    def argparse_keywords(self) -> dict[str, Any]:
        """None as the default lets a value from the ini file show through."""
        shared = {"dest": self.key, "default": None, "help": self.help}
        if not self.metavar:
            return {**shared, "action": "store_true"}
        return {**shared, "action": "append" if self.repeats else "store", "metavar": self.metavar}

    def parse(self, given: Any, folder: Path) -> Any:
        """The checked value of what the user wrote. A relative path starts at `folder`."""
        if not self.metavar:
            return bool(given)
        if self.repeats:
            items = [given] if isinstance(given, str | os.PathLike) else given
            return tuple(self._parse_one(str(item), folder) for item in items)
        return self._parse_one(str(given), folder)

    def _parse_one(self, text: str, folder: Path) -> Any:
        if not text.strip():
            raise InputError(self.flag, "the value is empty", f"Give {self.metavar}.")
        if self.is_path:
            return folder / os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises on `~name`
        if "|" in self.metavar and text not in self.metavar.split("|"):
            raise InputError(self.flag, f"{text!r} is not a choice", f"Use one of {self.metavar.replace('|', ', ')}.")
        convert, expected = _KINDS.get(self.metavar, (str, ""))
        try:
            return convert(text)
        except ValueError:
            raise InputError(self.flag, f"{text!r} cannot be used", f"Give {expected}.") from None


OPTIONS = {
    option.name: option
    for option in (
        Option("probes", "PATH", "A recording of the real application, or a folder of them. Repeatable."),
        Option("evidence", "PATH", "The capture that the built-in environment learns from: HAR or REA Evidence."),
        Option("manifest", "PATH", "The tools, from REA or `envfidelity manifest`. Default: inferred."),
        Option(
            "mode",
            "replay|confirmed|predict",
            "The built-in environment repeats recorded answers, also serves writes that the capture bears out "
            "(default), or also guesses.",
        ),
        Option("recording", "PATH", "Check a second recording: a file, or a folder with the probes' file names."),
        Option("url", "URL", "Check a running agent environment (card, data/reset, MCP tools)."),
        Option("http", "URL", "Check a running HTTP server."),
        Option("app", "MODULE:FACTORY", "Check an ASGI or WSGI application, made anew for each probe."),
        Option("reset", "ACTION", "How to reset the server before a probe: a URL to POST to, a command, or none."),
        Option("send_header", "HEADER", "Send 'Name: value' with each call; ${NAME} reads a variable. Repeatable."),
        Option("timeout", "SECONDS", "How long to wait for a server. Default: 30."),
        Option("ids", "named|inferred", "Map ids by field name (default), or wherever the answers reveal them."),
        Option("headers", "", "Also compare response headers."),
        Option("rules", "PATH", "A JSON file of rules for noise, such as `envfidelity learn-rules` writes."),
        Option("accepted", "PATH", "A JSON file of intended changes, which do not fail a step."),
        Option("known", "PATH", "The file of known disagreements, which run as strict xfail."),
        Option("update_known", "", "Write or update the file of --env-known from this run."),
        Option("fail_on", "minor|major|critical", "The least severity that fails a step. Default: minor."),
        Option("fail_under", "RATIO", "Let agreement decide the exit status: 0 at RATIO or above, 1 below."),
        Option("report", "PATH", "Write the report as JSON."),
        Option("markdown", "PATH", "Write a summary as Markdown."),
        Option("transcript", "DIR", "Write what the environment answered, one HAR file for each probe."),
        Option("baseline", "URL", "Take the expected answers from this running server."),
        Option("baseline_reset", "ACTION", "How to reset the baseline, as for --env-reset."),
        Option("baseline_ref", "REF", "Start this git revision, or merge-base, as the baseline."),
        Option("start", "COMMAND", "How to start a version for --env-baseline-ref, on {port} or $PORT."),
        Option("exact", "", "For two copies of one database: sequence ids exact, clocks within a window."),
        Option(
            "clock_window",
            "SECONDS",
            "How far apart two clocks may be, under --env-exact and in database rows. Default: 3600.",
        ),
        Option("baseline_db", "URL", "The baseline's database, as an SQLAlchemy URL."),
        Option("db", "URL", "The environment's database, compared with the baseline's after each probe."),
        Option("db_include", "TABLE", "Compare only these tables; * is a wildcard. Repeatable."),
        Option("db_exclude", "TABLE", "Leave these tables out; * is a wildcard. Repeatable."),
        Option("db_max_rows", "N", "Report a larger table as not compared. Default: 10000."),
    )
}


def parse_settings(given: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """The checked values of those options that are set, by field name."""
    return {name: OPTIONS[name].parse(value, folder) for name, value in given.items() if value is not None}


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Give a subcommand the shared options with these field names."""
    for name in names:
        parser.add_argument(OPTIONS[name].flag, **OPTIONS[name].argparse_keywords())


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, option.key, None) for name, option in OPTIONS.items()}


def settings_from(arguments: argparse.Namespace) -> Settings:
    return Settings(**parse_settings(given_options(arguments)))
