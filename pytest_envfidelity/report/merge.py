"""Joining the reports of CI shards into the report that one serial run would have written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_envfidelity.core import files
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json, dumps_text
from pytest_envfidelity.core.schemas import check_document
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.report.assemble import REPORT_FORMAT, build_report
from pytest_envfidelity.report.info import ProbeInfo, RunInfo, ToolInfo
from pytest_envfidelity.report.known.file import LEFT_BY_UPDATES
from pytest_envfidelity.report.records import Record

_LISTS = {"results": "step", "unobserved": "unobserved", "errors": "error"}


class _Shard(NamedTuple):
    path: Path
    report: Json


def merge_reports(paths: Sequence[Path]) -> Json:
    """Raises InputError for what is no report, for shards that share a step, and for shards of different runs."""
    if not paths:
        raise InputError("merge", "there is no report to merge", "Name the files that --env-report wrote.")
    shards = [_Shard(path, read_report(path)) for path in paths]
    baseline = next(filter(None, (shard.report["baseline"] for shard in shards)), None)
    for _, report in shards:
        if not report["environment"]["description"]:  # it selected nothing, and so never met its baseline
            report["baseline"] = baseline
    for shard in shards[1:]:
        _check_same_run(shards[0], shard)
    _unify_paths(shards)
    probes = _probes(shards)
    return build_report(_run_info(shards, probes), _records(shards, probes))


def read_report(path: Path) -> Json:
    report = files.read_json(path)
    if not isinstance(report, dict) or "report_format" not in report:
        raise InputError(path, "not one of our reports (it has no report_format)", "Name a file from --env-report.")
    version = report["report_format"]
    if type(version) is int and version > REPORT_FORMAT:
        cause = f"has format {version}, and this release reads {REPORT_FORMAT}"
        raise InputError(path, cause, "Upgrade pytest-envfidelity.")
    check_document(report, "report", path)
    return report


def _conditions(report: Json) -> dict[str, Json]:
    """Everything but the choice of steps that a verdict depends on."""
    environment = report["environment"]
    return {
        **{f"the setting {name}": value for name, value in report["settings"].items()},
        "the capture": environment["evidence_id"],
        "the manifest": environment["manifest_evidence_id"],
        "the environment's state": environment["state"],
        "the baseline commit": (report["baseline"] or {}).get("commit"),
        "the list of rules": [rule["label"] for rule in report["rules"]],
        "the list of accepted changes": [change["label"] for change in report["accepted"]],
    }


def _check_same_run(first: _Shard, other: _Shard) -> None:
    wanted, found = _conditions(first.report), _conditions(other.report)
    for name in wanted | found:
        if wanted.get(name) != found.get(name):
            here, there = (cut(dumps_text(side.get(name)), 80) for side in (found, wanted))
            cause = f"has different settings: {name} is {here}, but {there} in {first.path}"
            raise InputError(other.path, cause, "Run every shard with the same options and files.")


def _unify_paths(shards: Sequence[_Shard]) -> None:
    """Shards that ran in different folders spell one file's path differently. The first spelling stands."""
    spellings: dict[str, dict[str, None]] = {}
    for _, report in shards:
        own = {probe["path"] for probe in report["probes"]}
        for probe in report["probes"]:
            earlier = spellings.setdefault(probe["evidence_id"], {})
            if probe["path"] not in earlier:
                alike = (path for path in earlier if path not in own and _end_alike(path, probe["path"]))
                probe["path"] = next(alike, probe["path"])
            own.add(probe["path"])
            earlier[probe["path"]] = None


def _end_alike(first: str, second: str) -> bool:
    ends = ([part for part in reversed(path.split("/")) if part != ".."] for path in (first, second))
    return all(ours == theirs for ours, theirs in zip(*ends, strict=False))


def _probes(shards: Sequence[_Shard]) -> list[ProbeInfo]:
    found: dict[str, tuple[ProbeInfo, Path]] = {}
    for path, report in shards:
        for probe in report["probes"]:
            members = {name: probe[name] for name in ("label", "path", "evidence_id", "origin", "records")}
            info = ProbeInfo(**members, other_origins=tuple(probe["other_origins"]))
            earlier, source = found.setdefault(info.path, (info, path))
            if earlier.evidence_id != info.evidence_id:
                cause = f"its probe {info.path} is another recording than the one in {source}"
                raise InputError(path, cause, "Run every shard on the same files.")
    listed = [[probe["path"] for probe in shard.report["probes"]] for shard in shards]
    # Several probes in path order are a share of a folder, which a serial run reads in path order as well.
    from_folder = any(len(paths) > 1 for paths in listed) and all(paths == sorted(paths) for paths in listed)
    return [found[path][0] for path in (sorted(found) if from_folder else found)]


def _run_info(shards: Sequence[_Shard], probes: Sequence[ProbeInfo]) -> RunInfo:
    first = shards[0].report
    environment = first["environment"]
    answering = {name for shard in shards for name in shard.report["environment"]["description"].split("; ")}
    tools = {
        tool["name"]: ToolInfo(tool["name"], tool["method"], tool["path_template"])
        for shard in shards
        for tool in shard.report["manifest_tools"]
    }
    return RunInfo(
        name=environment["name"],
        description="; ".join(sorted(answering - {""})),
        manifest_evidence_id=environment["manifest_evidence_id"],
        evidence_id=environment["evidence_id"],
        state=environment["state"],
        settings=first["settings"],
        probes=tuple(probes),
        tools=tuple(tools.values()),
        rules=tuple(rule["label"] for rule in first["rules"]),
        accepted=tuple(change["label"] for change in first["accepted"]),
        stale_known=_stale(shards),
        baseline=first["baseline"] or {},
        headers_not_compared=tuple(first["headers_not_compared"]),
    )


def _stale(shards: Sequence[_Shard]) -> tuple[str, ...]:
    """One shard can find a step's entry stale. A pattern or a whole probe must be so in all of them."""
    listed = [set(shard.report["stale_known"]) for shard in shards]
    everywhere = set.intersection(*listed)
    return tuple(line for line in set.union(*listed) if line in everywhere or not line.startswith(LEFT_BY_UPDATES))


def _records(shards: Sequence[_Shard], probes: Sequence[ProbeInfo]) -> Iterator[Record]:
    indexes = {probe.path: index for index, probe in enumerate(probes)}
    owners: dict[tuple[str, int | None], Path] = {}
    for path, report in shards:
        for probe in report["probes"]:
            entries = [(kind, entry) for member, kind in _LISTS.items() for entry in probe[member]]
            for kind, entry in [*entries, ("database", probe["database"])] if "database" in probe else entries:
                key = (probe["path"], entry.get("ordinal"))
                if key in owners:
                    what = "the database check" if kind == "database" else f"step {key[1]}"
                    cause = f"overlaps {owners[key]}: both hold {what} of {probe['path']}"
                    raise InputError(path, cause, "Give each step to one shard, and name each report once.")
                owners[key] = path
                yield {**entry, "kind": kind, "probe": indexes[probe["path"]]}
