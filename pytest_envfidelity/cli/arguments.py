"""The arguments that several commands take."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from pytest_envfidelity.options import OPTIONS

_ALSO_SHORT = ("force", "keep", "redact")
"""In pytest, another plugin may own their short flags."""


def add_option(parser: argparse._ActionsContainer, name: str, summary: str | None = None) -> None:
    """One of a test run's options, by its field name. `summary` is for a command in which it has another job."""
    option = OPTIONS[name]
    flags = (f"--{name}", option.flag) if name in _ALSO_SHORT else (option.flag,)
    parser.add_argument(*flags, **{**option.argparse_keywords(), "help": summary or option.help})


def add_redaction(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "keep")
    add_option(parser, "redact")


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    summary = f"Where to write {what}. Default, or -: standard output."
    parser.add_argument("-o", "--output", type=_output, metavar="PATH", help=summary)
    add_option(parser, "force")


def as_path(text: str) -> Path:
    return Path(spelled_path(text))


def spelled_path(text: str) -> str:
    """With its closing slash, if any. No shell expands the `~` in `--html=~/report.html`."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    return os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises on `~name`


def as_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _output(text: str) -> Path | None:
    return None if text == "-" else as_path(text)
