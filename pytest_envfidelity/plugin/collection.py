"""Getting the probes into pytest's collection, wherever they lie."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Generator, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from pytest_envfidelity.plugin.entry import typed_flags
from pytest_envfidelity.plugin.nodes import ProbeFile, StepItem
from pytest_envfidelity.plugin.overrides import fixtures_of
from pytest_envfidelity.run.naming import relative_path
from pytest_envfidelity.run.session import Run


def is_ordinary(path: Path, probe_id: str, root: Path) -> bool:
    """Whether pytest can take the file as an argument and give it our id.

    Outside rootdir it would give all files the same empty id and import the conftest files above them.
    """
    return path.is_relative_to(root) and probe_id == relative_path(path, root) and "[" not in str(path)


class Collection:
    """Ordinary probes join pytest's arguments. The others are hung straight under the session."""

    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config, self._run = config, run
        self._ordinary = {
            probe.path: probe.index
            for probe in run.probes
            if is_ordinary(probe.path, run.probe_ids[probe.index], config.rootpath)
        }
        self._attached: dict[int, set[str]] = {}
        """For each probe that is not ordinary, the steps that arguments name. The empty name stands for all."""
        self._folders = {path.parent for path in self._ordinary}
        self._listings: dict[Path, pytest.CollectReport] = {}
        self._ways: set[Path] = set()
        """The ordinary probes that must be collected, and the folders above them."""
        self._opened: set[Path] = set()
        """Those of them that pytest would have ignored."""
        self._files: list[ProbeFile] = []
        self._rewrite_arguments()

    def _rewrite_arguments(self) -> None:
        config, here = self._config, self._config.invocation_params.dir
        selected = config.option.env_select
        typed = bool(config.option.file_or_dir or selected)
        keeps_arguments = config.option.file_or_dir or not (config.option.env_probes or selected)
        probes = {probe.path: probe for probe in self._run.probes}
        probes |= {_normal(config.rootpath / self._run.probe_ids[probe.index]): probe for probe in self._run.probes}
        arguments, names_a_probe = [], False
        for argument in [*(config.args if keeps_arguments else ()), *selected]:
            file, _, step = argument.partition("::")
            probe = probes.get(_normal(here / file))
            names_a_probe |= probe is not None
            if probe is None or probe.path in self._ordinary:
                arguments.append(argument)
            else:
                self._attached.setdefault(probe.index, set()).add(step)
        # Probes of the ini file are like testpaths: arguments replace them. An argument that names a probe selects.
        if not names_a_probe and (config.option.env_probes or not typed or typed_flags(config)):
            # Given a folder and a file in it, pytest 8 collects the file alone, and pytest 9 the folder alone.
            named = {_normal(here / argument) for argument in arguments}
            arguments += map(str, _by_folder([path for path in self._ordinary if named.isdisjoint(path.parents)]))
            self._ways = {*self._ordinary, *(above for folder in self._folders for above in (folder, *folder.parents))}
            self._attached = {probe.index: {""} for probe in self._run.probes if probe.path not in self._ordinary}
        config.args = arguments

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, bool | None, bool | None]:
        """Lead pytest to a probe in a folder that it would skip, and to nothing else in there."""
        ignored = yield
        if collection_path not in self._ways:
            return True if self._opened and not self._opened.isdisjoint(collection_path.parents) else ignored
        if ignored:
            self._opened.add(collection_path)
        return False

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ProbeFile | None:
        index = self._ordinary.get(file_path)
        return None if index is None else self._file(parent, index, path=file_path)

    def _file(self, parent: pytest.Collector, index: int, **node: Any) -> ProbeFile:
        self._files.append(ProbeFile.from_parent(parent, run=self._run, index=index, **node))
        return self._files[-1]

    def release(self) -> None:
        for file in self._files:
            file.release()

    @pytest.hookimpl(specname="pytest_make_collect_report", tryfirst=True)
    def pytest_reuse_listing(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """pytest lists a folder anew for each file argument in it, which is quadratic in the probes."""
        return self._listings.get(collector.path) if isinstance(collector, pytest.Directory) else None

    @pytest.hookimpl(wrapper=True, trylast=True)  # innermost, so that --lf sees what we add
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result += [self._attach(collector, index) for index in self._attached]
        elif isinstance(collector, pytest.Directory) and collector.path in self._folders:
            self._listings[collector.path] = report
        elif isinstance(collector, ProbeFile) and "" not in (wanted := self._attached.get(collector.index, {""})):
            report.result = [node for node in report.result if node.name in wanted]
        return report

    def _attach(self, session: pytest.Session, index: int) -> ProbeFile:
        """It gets the fixtures of the conftest files above `fixture_place` that pytest would not show it."""
        config, probe_id = self._config, self._run.probe_ids[index]
        place = fixture_place(self._run.probes[index].path, config)
        conftests = [
            (Path(file), plugin)
            for plugin in config.pluginmanager.get_plugins()
            if (file := getattr(plugin, "__file__", None)) and Path(file).name == "conftest.py"
        ]
        fixtures = {
            name: getattr(module, attribute)
            for file, module in sorted(conftests, key=lambda pair: len(pair[0].parts))
            if place.is_relative_to(file.parent)
            for attribute, name in fixtures_of(module).items()
            if not _is_shown_to_all(session, name, getattr(module, attribute))
        }
        # The dots stay in the path: --lf finds a file by rootdir / id.
        return self._file(session, index, path=config.rootpath / probe_id, nodeid=probe_id, fixtures=fixtures)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Some versions of pytest collect a file twice when an argument names its folder too."""
        unique = {item.nodeid if isinstance(item, StepItem) else index: item for index, item in enumerate(items)}
        items[:] = unique.values()


def _by_folder(probes: list[Path]) -> Iterator[Path]:
    """A folder stands for its probes if it holds nothing else, since pytest scans it anew for each file argument."""
    for folder, group in groupby(probes, key=lambda path: path.parent):
        files = list(group)
        is_whole = len(files) > 1 and [path.name for path in files] == _names_in(folder)
        yield from [folder] if is_whole else files


def _names_in(folder: Path) -> list[str]:
    """In pytest's order, and without what it would never collect."""
    names = (path.name for path in folder.glob("*"))
    return sorted(name for name in names if name not in ("conftest.py", "__pycache__") and not name.startswith("."))


def _is_shown_to_all(session: pytest.Session, name: str, fixture: Callable[..., object]) -> bool:
    """A copy of such a fixture would run beside it: a session's server would start once for each probe."""
    shown = session._fixturemanager.getfixturedefs(name, session) or ()
    return any(inspect.unwrap(definition.func) is inspect.unwrap(fixture) for definition in shown)


def fixture_place(probe: Path, config: pytest.Config) -> Path:
    """A probe outside the project sees the fixtures of the working folder."""
    if probe.is_relative_to(config.rootpath):
        return probe
    here = config.invocation_params.dir
    return here if here.is_relative_to(config.rootpath) else config.rootpath


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
