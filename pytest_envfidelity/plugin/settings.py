"""The settings of a run, from pytest's command line and its ini file."""

from __future__ import annotations

import argparse
import os
import shlex
from typing import Any

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.names import native
from pytest_envfidelity.options import OPTIONS, Option
from pytest_envfidelity.run.settings import (
    ENVIRONMENT_OPTIONS,
    Settings,
    check_given_once,
    given_options,
    parse_settings,
)

RECORDING_SUFFIXES = (".har", ".json", ".gz", ".zip")


def read_settings(config: pytest.Config, arguments: argparse.Namespace) -> Settings:
    """The command line over the ini file. Paths start at the working folder and at the ini file's."""
    here = config.invocation_params.dir
    for words in (
        config.getini("addopts"),
        _words(os.environ.get("PYTEST_ADDOPTS", "")),
        config.invocation_params.args,
    ):
        check_given_once(map(str, words))  # each of the three may override the one before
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
            path
            for line in value
            for path in ([line] if (config.inipath.parent / native(line)).exists() else _words(line))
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
