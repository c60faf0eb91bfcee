"""Our options on pytest's command line and in its ini file."""

from __future__ import annotations

import argparse
import shlex
from typing import Any

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.run.settings import (
    ENVIRONMENT_OPTIONS,
    OPTIONS,
    Option,
    Settings,
    given_options,
    parse_settings,
)

RECORDING_SUFFIXES = (".har", ".json", ".gz", ".zip")
SELECT = "--env-select"
"""Holds a test id in place of an argument, where pytest must not see it when it chooses rootdir."""


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("envfidelity", "environment fidelity: run probes against a stand-in")
    for option in OPTIONS.values():
        group.addoption(option.flag, **option.argparse_keywords())
        kind: Any = "linelist" if option.repeats else "string" if option.metavar else "bool"
        parser.addini(option.key, f"The default for {option.flag}.", type=kind, default=None)
    group.addoption(SELECT, action="append", default=[], help=argparse.SUPPRESS)


def wants_probes(config: pytest.Config, arguments: argparse.Namespace) -> bool:
    """Whether this run concerns us at all."""
    if any(getattr(arguments, name, None) for name in ("help", "version", "markers")):
        return False
    return bool(arguments.env_probes or _ini(config, OPTIONS["probes"]) or typed_flags(config))


def typed_flags(config: pytest.Config) -> set[str]:
    """Our flags among those that the user typed, as opposed to `addopts`."""
    return {str(word).partition("=")[0] for word in config.invocation_params.args} & _FLAGS


_FLAGS = {option.flag for option in OPTIONS.values()}


def read_settings(config: pytest.Config, arguments: argparse.Namespace) -> Settings:
    """The command line over the ini file. Paths start at the working folder and at the ini file's."""
    here = config.invocation_params.dir
    from_ini = {name: _ini(config, option) for name, option in OPTIONS.items()}
    values = parse_settings(from_ini, config.inipath.parent if config.inipath else here)
    typed = parse_settings(given_options(arguments), here)
    if typed.keys() & ENVIRONMENT_OPTIONS:  # an environment on the command line replaces the ini file's
        values = {name: value for name, value in values.items() if name not in {*ENVIRONMENT_OPTIONS, "reset"}}
    values |= typed
    if "probes" not in values:  # as in `pytest --env-evidence=c.har p.har`
        files = (str(word).partition("::")[0] for word in (*(arguments.file_or_dir or ()), *arguments.env_select))
        values["probes"] = tuple(here / file for file in files if file.lower().endswith(RECORDING_SUFFIXES))
    return Settings(**values)


def restored_defaults(config: pytest.Config, settings: Settings) -> tuple[str, ...]:
    """The options that set a value of the ini file back to its default. A command that repeats the run needs them."""
    return tuple(
        f"{option.flag}={getattr(settings, name)}"
        for name, option in OPTIONS.items()
        if getattr(config.option, option.key) and _ini(config, option)
        if getattr(settings, name) == Settings._field_defaults[name]
    )


def _ini(config: pytest.Config, option: Option) -> Any:
    try:
        value = config.getini(option.key)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(str(InputError(option.key, str(error), _hint(option)))) from None
    if option.repeats and option.is_path and value and config.inipath:
        # A line is one path, spaces and all, if there is such a path. Otherwise it lists several, as `testpaths` does.
        value = [
            path for line in value for path in ([line] if (config.inipath.parent / line).exists() else _words(line))
        ]
    return None if value in ("", []) else value


def _words(line: str) -> list[str]:
    try:
        return [word.strip("\"'") for word in shlex.split(line, posix=False)]
    except ValueError:
        return [line]


def _hint(option: Option) -> str:
    if option.repeats:
        return "Write a list of strings."
    return "Write the value in quotes." if option.metavar else "Write true or false."
