"""The page. Its overview is plain HTML; a script builds each step's view from the data that comes with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.report import wording
from pytest_envfidelity.report.advice import command_line, next_step
from pytest_envfidelity.report.hints import HINTS
from pytest_envfidelity.report.html.steps import STATE_LABELS, page_steps, step_anchor
from pytest_envfidelity.report.records import Record

_SCRIPTS = ("dom.js", "step.js", "page.js")


def page_section(report: Json, records: Iterable[Record] = (), arguments: Sequence[str] = ()) -> str:
    """One element with its style and script. `records` add the answers' bodies, and `arguments` the commands."""
    return _render("section.html", report, records, arguments)


def standalone_page(report: Json, records: Iterable[Record] = (), arguments: Sequence[str] = ()) -> str:
    """The same as a document of its own."""
    return _render("document.html", report, records, arguments)


def _render(template: str, report: Json, records: Iterable[Record], arguments: Sequence[str]) -> str:
    steps = page_steps(report, records)
    names = wording.probe_names(report)
    data = {
        "probes": names,
        "steps": [step for probe in steps for step in probe],
        "command": command_line(["pytest", *arguments]) if arguments else None,
        "states": STATE_LABELS,
        "meanings": wording.CATEGORY_MEANINGS,
        "hints": HINTS,
    }
    advice = next_step(report)
    return (
        _templates()
        .get_template(template)
        .render(
            report=report,
            summary=report["summary"],
            probes=list(zip(names, report["probes"], steps, strict=True)),
            data=data,
            state_counts=Counter(step["state"] for probe in steps for step in probe),
            advice=advice,
            next_command=advice.command(arguments) if advice.options else None,
        )
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(percent=wording.percent, counted=counted, printable=printable)
    templates.globals.update(
        wording=wording,
        states=STATE_LABELS,
        anchor=step_anchor,
        style=Markup(_asset("overview.css") + _asset("step.css")),
        script=Markup("\n".join(map(_asset, _SCRIPTS))),
    )
    return templates
