"""What must happen before pytest has settled its configuration and its conftest files."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.plugin.entry import SELECT
from pytest_envfidelity.plugin.settings import RECORDING_SUFFIXES, read_settings
from pytest_envfidelity.run.inputs import probe_paths

_TAKES_A_VALUE = {option.flag for option in OPTIONS.values() if option.metavar}


def restart_if_misled(config: pytest.Config) -> int | None:
    """Start pytest again if it took one of our values for a test path when it chose rootdir and configuration.

    pytest makes that choice before it knows our options, so in `--probe ../out/p.har` the path counts, and the
    user's ini file and conftest.py can be lost. `--probe=../out/p.har` is safe. The id of one of that probe's steps
    misleads it likewise, and the step would get another verdict alone than in a full run.
    """
    if hasattr(config, "workerinput"):
        return None
    joined, spaced = _join_values([str(word) for word in config.invocation_params.args])
    selections = _misleading_selections(config)
    safe = [f"{SELECT}={word}" if word in selections else word for word in _spread_probes(joined)]
    if safe == joined and not _may_have_misled(config, spaced):
        return None
    return int(pytest.main(safe, plugins=config.invocation_params.plugins))


def _spread_probes(words: list[str]) -> list[str]:
    """A shell makes `--probe a.har b.har` of `--probe *.har`, and all of them are meant as probes."""
    spread: list[str] = []
    for word in words:
        last = spread[-1] if spread else ""
        follows_a_file = last.startswith("--probe=") and last.lower().endswith(RECORDING_SUFFIXES)
        is_another = word.lower().endswith(RECORDING_SUFFIXES) and f"--probe={word}" not in words
        spread.append(f"--probe={word}" if follows_a_file and is_another and not word.startswith("-") else word)
    return spread


def _misleading_selections(config: pytest.Config) -> set[str]:
    """The arguments that name a probe or a step, unless they led pytest to the ini file that lists the probes."""
    files = {word: word.partition("::")[0] for word in map(str, config.option.file_or_dir)}
    suspects = {word: file for word, file in files.items() if _may_have_misled(config, [file])}
    if not suspects or (config.inipath and not config.option.env_probes):
        return set()
    try:
        probes = {path.resolve() for path in probe_paths(read_settings(config, config.option))}
    except InputError:
        return set()  # reported once pytest is configured
    return {word for word, file in suspects.items() if (config.invocation_params.dir / file).resolve() in probes}


def misled_by_variable(config: pytest.Config) -> bool:
    """The same trap inside PYTEST_ADDOPTS, which a restart would meet again."""
    return _may_have_misled(config, _join_values(os.environ.get("PYTEST_ADDOPTS", "").split())[1])


def _join_values(words: list[str]) -> tuple[list[str], list[str]]:
    """The words with each `--flag value` of ours as `--flag=value`, and those values."""
    joined: list[str] = []
    values = []
    for word in words:
        if joined and joined[-1] in _TAKES_A_VALUE:
            joined[-1] += f"={word}"
            values.append(word)
        else:
            joined.append(word)
    return joined, values


def _may_have_misled(config: pytest.Config, values: list[str]) -> bool:
    here = config.invocation_params.dir
    existing = filter(os.path.exists, (here / value for value in values))  # unlike Path.exists, it never raises
    paths = [Path(os.path.normpath(path)) for path in existing]
    if not paths or config.rootpath == here:
        return False
    return not (config.rootpath in here.parents and all(path.is_relative_to(here) for path in paths))


def load_probe_conftests_early(config: pytest.Config) -> None:
    """Load the conftest files above the probes with the first ones, so that the header can name their fixture."""
    arguments, here = config.known_args_namespace, config.invocation_params.dir
    try:
        probes = [Path(os.path.normpath(path)) for path in read_settings(config, arguments).probes]
    except InputError:
        return  # reported once pytest is configured
    testpaths = config.getini("testpaths") if here == config.rootpath else []
    usual = [str(path) for pattern in testpaths for path in _expand(here, pattern)] or [str(here)]
    inside = [path for path in probes if path.is_relative_to(config.rootpath) and path.exists()]
    folders = [str(path if path.is_dir() else path.parent) for path in inside]
    arguments.file_or_dir = [*(arguments.file_or_dir or usual), *folders]


def _expand(folder: Path, pattern: str) -> list[Path]:
    return (
        [folder / pattern]
        if (folder / pattern).exists() or Path(pattern).is_absolute()
        else sorted(folder.glob(pattern))
    )
