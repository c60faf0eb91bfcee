"""What the report says of a run, apart from its steps."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_envfidelity.compare.headers import IGNORED_HEADERS
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.names import portable
from pytest_envfidelity.core.urls import public_url
from pytest_envfidelity.options import OPTIONS, Option
from pytest_envfidelity.redaction.names import is_secret_name
from pytest_envfidelity.redaction.placeholders import REDACTED
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.report.info import ProbeInfo, RunInfo, ToolInfo
from pytest_envfidelity.run.choose import environment_kind
from pytest_envfidelity.run.inputs import Probe
from pytest_envfidelity.run.naming import relative_path, stored_id
from pytest_envfidelity.run.outcome import Outcome
from pytest_envfidelity.run.redaction import redactor_for
from pytest_envfidelity.run.session import Run
from pytest_envfidelity.run.settings import Settings

_NOT_REPEATED = {"report", "markdown", "transcript", "force", "update_known", "fail_under"}
_CREDENTIALS = {"send_header": ":", "secret": "="}
"""The options that hold one, and what stands between its name and its value."""
_ONLY_VARIABLES = re.compile(r"\s*(?:(?:Bearer|Basic|Token) )?\$\{\w+\}")


def describe_run(run: Run, outcomes: Sequence[Outcome], stale_known: Sequence[str]) -> RunInfo:
    manifest, settings = run.inputs.manifest, run.settings
    redactor = redactor_for(settings)
    kind = "own" if run.own_environment else environment_kind(settings, manifest)
    stateless = kind == "replay" or (
        kind in ("confirmed", "predict") and not getattr(run.environment, "has_state", True)
    )
    return RunInfo(
        name=manifest.name,
        description="; ".join(sorted({outcome["answered_by"] for outcome in outcomes})),
        manifest_evidence_id=manifest.evidence_id,
        evidence_id=run.capture.evidence_id if run.capture else None,
        state="replay-only" if stateless else "served",
        settings=_deciding_settings(settings, kind, run.allowances.digests if run.allowances else {}),
        probes=tuple(_probe_info(probe, run.root) for probe in run.probes),
        tools=tuple(ToolInfo(tool.name, tool.method, redactor.text(tool.path_template)) for tool in manifest.tools),
        rules=tuple(run.allowances.rule_labels) if run.allowances else (),
        accepted=tuple(run.allowances.accepted_labels) if run.allowances else (),
        stale_known=tuple(stale_known),
        baseline=outcomes[0]["baseline"] if outcomes else {},
        headers_not_compared=IGNORED_HEADERS if settings.headers else (),
        arguments=repeat_arguments(settings),
    )


def _probe_info(probe: Probe, root: Path) -> ProbeInfo:
    recording = probe.recording
    label, path = portable(probe.path.name), stored_id(probe.path, root)
    return ProbeInfo(label, path, recording.evidence_id, probe.origin, len(probe.steps), recording.other_origins)


def _deciding_settings(settings: Settings, kind: str | None, digests: Mapping[str, str]) -> dict[str, Json]:
    """Files stand as digests of their content and servers by their kind, since shards run in different places."""
    built_in = kind in ("replay", "confirmed", "predict")
    return {
        "environment": "built-in" if built_in else kind,
        "mode": kind if built_in else None,
        "ids": settings.ids,
        "headers": settings.headers,
        "rules": digests.get("rules"),
        "accepted": digests.get("accepted"),
        "known": settings.known is not None,
        "fail_on": settings.fail_on,
        "fail_under": settings.fail_under,
        "baseline": settings.has_baseline,
        "db": bool(settings.db),
        "exact": settings.exact,
        "clock_window": settings.clock_window if settings.exact else None,
    }


def repeat_arguments(settings: Settings) -> tuple[str, ...]:
    """The options that run the same comparison again from the working folder, without outputs or credentials."""
    arguments = []
    for name, value in settings._asdict().items():
        option = OPTIONS[name]
        if name in _NOT_REPEATED or value == Settings._field_defaults[name]:
            continue
        if not option.metavar:
            arguments.append(option.flag)
            continue
        arguments += [f"{option.flag}={_spelled(option, item)}" for item in (value if option.repeats else [value])]
    return tuple(arguments)


def _spelled(option: Option, value: object) -> str:
    if isinstance(value, Path):
        return relative_path(value, Path.cwd())
    if separator := _CREDENTIALS.get(option.name):
        # Without it the command would meet a login, and an update would mark every step as known to fail.
        name, _, given_value = str(value).partition(separator)
        variable = re.sub(r"[^A-Za-z0-9]+", "_", name.strip()).upper()
        return str(value) if _ONLY_VARIABLES.fullmatch(given_value) else f"{name}{separator}${{{variable}}}"
    given = [str(value)] if option.metavar == "URL" else str(value).split(" ")
    words = [public_url(word) if "://" in word and {"@", "?"} & {*word} else word for word in given]
    logs_in = any(word.startswith(("-u", "--user")) or is_secret_name(word) for word in words if "://" not in word)
    return REDACTED if logs_in and len(words) > 1 else Redactor().text(" ".join(words))  # a reset or start command
