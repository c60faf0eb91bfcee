"""Our part of pytest-html's page."""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Sequence

import pytest

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import printable
from pytest_envfidelity.report.html.page import page_section
from pytest_envfidelity.report.html.steps import step_anchor
from pytest_envfidelity.report.records import Record
from pytest_envfidelity.run.naming import relative_path

_NO_LINKS = '<td class="col-links"></td>'
_MANY_STEPS = 1000
# pytest-html gives every row a hidden video player and lays out all rows at once: a minute's work for 10,000 rows.
_NO_PLAYERS = """<script>
document.getElementById("template_results-table__tbody")?.content.querySelector(".media")?.replaceChildren();
</script>"""
_LAZY_TABLE = """<style>
#results-table { display: block; content-visibility: auto; contain-intrinsic-height: auto 100vh; }
</style>"""


class HtmlReport:
    """Registered when `--html` is on. The callables are asked once the run is over."""

    def __init__(
        self,
        get_report: Callable[[], Json],
        get_records: Callable[[], list[Record]],
        get_arguments: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._get_report, self._get_records, self._get_arguments = get_report, get_records, get_arguments
        self._has_extras = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str], session: pytest.Session) -> None:
        if records := self._get_records():
            typed = [record | {"node_id": _as_argument(record.get("node_id"), session.config)} for record in records]
            prefix.append(page_section(self._get_report(), typed, self._get_arguments()))
            if len(records) > _MANY_STEPS:
                prefix.append(_LAZY_TABLE if self._has_extras else _LAZY_TABLE + _NO_PLAYERS)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_html_results_table_row(self, report: pytest.TestReport, cells: list[str]) -> None:
        self._has_extras |= bool(getattr(report, "extras", None))
        # pytest-html writes a test id as markup, and a step's id holds the name of its probe's file.
        test_id = report.nodeid if report.when == "call" else f"{report.nodeid}::{report.when}"
        _replace(cells, _id_cell(test_id), _id_cell(html.escape(printable(test_id), quote=False)))
        if text := getattr(report, "envfidelity", None):
            record = json.loads(text)
            if record["kind"] == "database":
                _replace(cells, _NO_LINKS, _link_cell("ef-databases"))
            elif not record.get("equal") or "known" in record:
                _replace(cells, _NO_LINKS, _link_cell(step_anchor(record["probe"], record["ordinal"])))


def _as_argument(node_id: str | None, config: pytest.Config) -> str | None:
    """A test id as one types it in the working folder, where pytest must not take it for an option or an @file."""
    if node_id is None:
        return None
    file, separator, name = node_id.partition("::")
    relative = relative_path(config.rootpath / file, config.invocation_params.dir) + separator + name
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def _id_cell(markup: str) -> str:
    return f'<td class="col-testId">{markup}</td>'


def _link_cell(anchor: str) -> str:
    return f'<td class="col-links"><a href="#{anchor}">details</a></td>'


def _replace(cells: list[str], old: str, new: str) -> None:
    if old in cells:
        cells[cells.index(old)] = new
