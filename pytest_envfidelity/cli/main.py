"""The envfidelity command."""

from __future__ import annotations

import argparse
import difflib
import io
import os
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import NoReturn

from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.core.version import __version__

UNUSABLE_INPUT = 4  # as pytest's usage error
INTERRUPTED = 2
PIPE_CLOSED = 141

COMMANDS = {
    "record": (
        "[SOURCE ...] --env-http URL",
        "Record a probe or a capture from a running application.",
        "plan.yaml --env-http=http://127.0.0.1:8000 -o probes/",
    ),
    "coverage": ("CAPTURE", "Say what a capture teaches, and what to record next.", "capture.har"),
    "manifest": ("CAPTURE ...", "Infer the tools of a capture, to review and edit.", "capture.har -o manifest.json"),
    "learn-rules": (
        "PROBES TWINS",
        "Write rules for the noise between probes and their twins.",
        "probes twins -o rules.json",
    ),
    "compare": ("PROBE ...", "Run probes against an environment, without pytest.", "probes --env-evidence=capture.har"),
    "diff": ("A [B]", "Align two recordings or traces without running anything.", "before.har after.har"),
    "merge": ("REPORT ...", "Join the reports of CI shards.", "shard-1.json shard-2.json -o report.json"),
    "serve": ("CAPTURE", "Serve the built-in environment over HTTP and MCP.", "capture.har --port=8000"),
    "build": ("CAPTURE DIR", "Write a bundle that the agentenv framework runs.", "capture.har bundle"),
}
"""The arguments, the job and an example of each, in the order in which people come to need them."""

_DESCRIPTION = """\
Does this stand-in behave like the real application?

A probe is a recording of calls to the real one, and a capture is a recording
that the built-in simulator learns from. To run each call as a test:

  pytest --probe=probes --env-evidence=capture.har"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(UNUSABLE_INPUT, f"{self.prog}: {printable(message)}. See `{self.prog} --help`.\n")

    def unknown(self, kind: str, word: str, choices: Iterable[str]) -> NoReturn:
        """An error that names the nearest choice. Any option may be mistyped without its `env-`."""
        by_stem = {choice.lstrip("-").removeprefix("env-"): choice for choice in choices}
        nearest = difflib.get_close_matches(word.lstrip("-").removeprefix("env-"), by_stem, 1, 0.75)
        self.error(f"there is no {kind} {word}" + (f" (did you mean {by_stem[nearest[0]]}?)" if nearest else ""))


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = _parse(words)
    from pytest_envfidelity.run.settings import check_given_once  # --help and --version need none of it

    try:
        check_given_once(words)
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except EnvFidelityError as error:
        print(f"envfidelity: {printable(str(error))}", file=sys.stderr)
        return UNUSABLE_INPUT if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush complains again
        return PIPE_CLOSED
    return status


def _parse(argv: list[str]) -> argparse.Namespace:
    name, *rest = argv or ["--help"]
    if name not in COMMANDS:
        _explain_commands(name)
    return _parse_command(name, rest)


def _explain_commands(word: str) -> NoReturn:
    listed = "".join(f"  {name:12} {summary}\n" for name, (_, summary, _) in COMMANDS.items())
    parser = _Parser(
        prog="envfidelity",
        usage="%(prog)s COMMAND [arguments]",
        description=_DESCRIPTION,
        epilog=f"commands:\n{listed}\n`envfidelity COMMAND --help` shows a command's options and an example.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pytest-envfidelity {__version__}")
    parser.parse_known_args([word])  # --help and --version end here
    parser.unknown("command", word, COMMANDS)


def _parse_command(name: str, argv: list[str]) -> argparse.Namespace:
    usage, summary, example = COMMANDS[name]
    module = import_module(f"{__package__}.{name.replace('-', '_')}")  # only the chosen command pays for its imports
    parser = _Parser(prog=f"envfidelity {name}", description=summary, allow_abbrev=False)
    parser.usage = f"%(prog)s {usage} [options]\n  e.g. %(prog)s {example}"
    parser.set_defaults(run=module.run)
    module.configure(parser)
    arguments, left = parser.parse_known_intermixed_args(argv)
    for word in left:
        if word.startswith("-"):
            parser.unknown("option", word.partition("=")[0], parser._option_string_actions)
    if left:
        parser.error(f"there is no place for the argument {left[0]}")
    return arguments
