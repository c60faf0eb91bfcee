"""The envfidelity command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from pytest_envfidelity.core.errors import EnvFidelityError, InputError
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.core.version import __version__

UNUSABLE_INPUT = 4  # as pytest's usage error
INTERRUPTED = 2
PIPE_CLOSED = 141

COMMANDS = {
    "compare": "Run probes against an environment, without pytest.",
    "manifest": "Infer the tools of a capture, to review and edit.",
    "coverage": "Say what the environment learned from a capture, and what to record next.",
    "learn-rules": "Write rules that explain the differences between probes and their twins.",
    "diff": "Align two recordings or traces without running anything.",
    "merge": "Join the reports of CI shards.",
    "serve": "Serve the built-in environment over HTTP and MCP.",
    "build": "Write a bundle that the agentenv framework runs.",
    "record": "Record a probe or a capture from a running application.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(UNUSABLE_INPUT, f"{self.prog}: {printable(message)}. See `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = _parse(list(sys.argv[1:] if argv is None else argv))
    try:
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
    parser = _Parser(prog="envfidelity", description="Does this stand-in behave like the real application?")
    parser.add_argument("--version", action="version", version=f"pytest-envfidelity {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command pays for its imports
            module = import_module(f"{__package__}.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
            return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])
