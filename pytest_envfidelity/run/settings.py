"""The checked values of the options."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.names import native
from pytest_envfidelity.manifest.scope import Scope
from pytest_envfidelity.options import OPTIONS, Option

Mode: TypeAlias = Literal["replay", "confirmed", "predict"]


class Settings(NamedTuple):
    """A field is named after its option, without `--env-`."""

    probes: tuple[Path, ...] = ()
    evidence: Path | None = None
    manifest: Path | None = None
    origin: tuple[str, ...] = ()
    strip_prefix: tuple[str, ...] = ()
    mode: Mode | None = None
    recording: Path | None = None
    url: str | None = None
    http: str | None = None
    app: str | None = None
    reset: str | None = None
    send_header: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    redact: tuple[str, ...] = ()
    timeout: float = 30.0
    ids: Literal["named", "inferred"] = "inferred"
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
    force: bool = False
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

    @property
    def scope(self) -> Scope:
        return Scope(self.origin, as_rea=self.ids == "named", prefixes=self.strip_prefix)


ENVIRONMENT_OPTIONS = ("mode", "recording", "url", "http", "app", "baseline_ref")
"""Each of these names the environment, so a run takes at most one."""

_ONE_FILE = ("evidence", "manifest", "recording", "rules", "accepted", "known")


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


def _parse(option: Option, given: Any, folder: Path) -> Any:
    """The checked value of what the user wrote. A relative path starts at `folder`."""
    if not option.metavar:
        return bool(given)
    if option.repeats:
        items = [given] if isinstance(given, str | os.PathLike) else given
        return tuple(_parse_text(option, str(item), folder) for item in items)
    return _parse_text(option, str(given), folder)


def _parse_text(option: Option, text: str, folder: Path) -> Any:
    flag, kind = option.flag, option.metavar
    if not text.strip():
        raise InputError(flag, "the value is empty", f"Give {kind}.")
    if option.is_path:
        return folder / os.path.expanduser(native(text))  # noqa: PTH111 - Path.expanduser raises on `~name`
    if "|" in kind and text not in kind.split("|"):
        raise InputError(flag, f"{text!r} is not a choice", f"Use one of {kind.replace('|', ', ')}.")
    convert, expected = _KINDS.get(kind, (str, ""))
    try:
        return convert(text)
    except ValueError:
        raise InputError(flag, f"{text!r} cannot be used", f"Give {expected}.") from None


def parse_settings(given: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """The checked values of those options that are set, by field name."""
    return {name: _parse(OPTIONS[name], value, folder) for name, value in given.items() if value is not None}


def check_given_once(words: Iterable[str]) -> None:
    """Of two files for one option argparse keeps the last, and the run would lack the other without a word."""
    flags = {OPTIONS[name].flag for name in _ONE_FILE}
    given: dict[str, str] = {}
    for word, following in pairwise([*words, ""]):
        flag, is_joined, value = word.partition("=")
        value = value if is_joined else following
        if flag in flags and Path(first := given.setdefault(flag, value)) != Path(value):
            raise InputError(flag, f"is given twice, as {first} and as {value}", "It takes one file: give one of them.")


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, option.key, None) for name, option in OPTIONS.items()}


def settings_from(arguments: argparse.Namespace) -> Settings:
    return Settings(**parse_settings(given_options(arguments)))
