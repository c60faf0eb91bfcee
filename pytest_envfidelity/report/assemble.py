"""The JSON report. Every figure comes from the records, and the report holds them all, so that shards can be merged."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from operator import itemgetter

from pytest_envfidelity.compare.results import CATEGORIES, NORMALISED, SEVERITIES
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.report.causes import rank_causes
from pytest_envfidelity.report.info import ProbeInfo, RunInfo
from pytest_envfidelity.report.inputs import not_proven
from pytest_envfidelity.report.records import TRANSPORT_MEMBERS, Record

REPORT_FORMAT = 1
SOURCES = ("recorded", "confirmed", "guessed")
KNOWN_STATES = ("known", "changed", "fixed", "expired")
VERDICTS = ("agrees", "excused", "tolerated", "known", "fails")
NEARLY_ALL = 0.999


def build_report(info: RunInfo, records: Iterable[Record]) -> Json:
    """The records may come in any order. Of two for one step, as after a rerun, the later counts."""
    by_probe: list[dict[int | None, Record]] = [{} for _ in info.probes]
    for record in records:
        by_probe[record["probe"]][record.get("ordinal")] = record
    is_named = info.settings.get("ids") == "named" and not info.settings.get("exact")
    probes = [_probe(probe, found.values(), is_named) for probe, found in zip(info.probes, by_probe, strict=True)]
    results = [result for probe in probes for result in probe["results"]]
    databases = [probe["database"] for probe in probes if "database" in probe]
    with_databases = bool(databases or info.settings.get("db"))
    return {
        "report_format": REPORT_FORMAT,
        "status": "complete",
        "partial": not all(_is_whole(probe, with_databases) for probe in probes),
        "environment": {
            "name": info.name,
            "manifest_evidence_id": info.manifest_evidence_id,
            "evidence_id": info.evidence_id,
            "state": info.state,
            "description": info.description,
        },
        "baseline": info.baseline or None,
        "settings": info.settings,
        "summary": _summary(probes, results, databases, info.settings.get("fail_on") or "minor", is_named),
        "causes": rank_causes(probes),
        "not_proven": not_proven(info.tools, results),
        "headers_not_compared": list(info.headers_not_compared),
        "rules": _uses(info.rules, "rules_used", [*results, *databases]),
        "accepted": _uses(info.accepted, "accepted_used", results),
        "stale_known": sorted(info.stale_known),
        "tools": _tools(results, is_named),
        "manifest_tools": [asdict(tool) for tool in sorted(info.tools, key=lambda tool: tool.name)],
        "probes": probes,
    }


def ratio(part: float, whole: int) -> float | None:
    """Rounded half up to three places. 0 and 1 are whole numbers, and there is no ratio of nothing."""
    if not whole:
        return None
    thousandths = int((2000 * part + whole) // (2 * whole))
    return thousandths / 1000 if thousandths % 1000 else thousandths // 1000


def verdict(result: Json, fail_on: str) -> str:
    """One of VERDICTS: what became of a step once rules, severities and known disagreements had their say."""
    if "known" in result:
        return "known" if result["known"]["state"] == "known" else "fails"
    if result["equal_with_rules"]:
        return "agrees" if result["equal"] else "excused"
    return "fails" if SEVERITIES.index(result["severity"]) >= SEVERITIES.index(fail_on) else "tolerated"


def _probe(info: ProbeInfo, records: Iterable[Record], is_named: bool) -> Json:
    kinds: dict[str, list[Json]] = {"step": [], "unobserved": [], "error": [], "database": []}
    for record in records:
        entry = record.copy()
        for name in TRANSPORT_MEMBERS:
            entry.pop(name, None)
        kinds[record["kind"]].append(entry)
    results = sorted(kinds["step"], key=itemgetter("position"))
    probe = {
        "label": info.label,
        "path": info.path,
        "evidence_id": info.evidence_id,
        "origin": info.origin,
        "other_origins": list(info.other_origins),
        "records": info.records,
        **_agreement(results, is_named),
        "ids_mapped": results[-1]["ids_mapped"] if results else 0,
        "id_conflicts": results[-1]["id_conflicts"] if results else 0,
        "normalised": _normalised(results),
        "results": results,
        "unobserved": sorted(kinds["unobserved"], key=itemgetter("ordinal")),
        "errors": sorted(kinds["error"], key=itemgetter("position")),
    }
    return probe | {"database": kinds["database"][0]} if kinds["database"] else probe


def _is_whole(probe: Json, with_database: bool) -> bool:
    if with_database and ("database" not in probe or probe["database"]["error"]):
        return False
    return bool(probe["steps"] + len(probe["unobserved"]) >= probe["records"]) and not probe["errors"]


def agrees_by_status_alone(result: Json) -> bool:
    """Whether a step is equal while its body was never looked at."""
    return bool(result["equal"]) and any(map(result["normalised"].get, ("unobserved_bodies", "large_bodies")))


def _agreement(results: Sequence[Json], is_named: bool) -> dict[str, Json]:
    """An equal status proves little, so only the specification's reading lets it lift agreement."""
    left_out = 0 if is_named else sum(map(agrees_by_status_alone, results))
    figures: dict[str, Json] = {"steps": len(results), **({"status_only": left_out} if left_out else {})}
    for reading in ("", "_ignoring_order", "_with_rules"):
        equal = sum(map(itemgetter(f"equal{reading}"), results))
        figures |= {f"equal{reading}": equal, f"agreement{reading}": ratio(equal - left_out, len(results) - left_out)}
    return figures | _loose_agreement(results)


def _loose_agreement(results: Sequence[Json]) -> dict[str, Json]:
    """An older report kept no shares, and a mean of the other steps would pass for that of all."""
    equal = sum(result["equal"] or result["live_status"] == result["env_status"] for result in results)
    is_known = all("field_agreement" in result for result in results)
    shares = [share for result in results if is_known and (share := result["field_agreement"]) is not None]
    mean = ratio(math.fsum(shares), len(shares))
    return {
        "equal_status": equal,
        "status_agreement": ratio(equal, len(results)),
        "field_steps": len(shares),
        "field_agreement": NEARLY_ALL if mean == 1 and min(shares) < 1 else mean,
    }


def _normalised(results: Iterable[Json]) -> dict[str, int]:
    totals = dict.fromkeys(NORMALISED, 0)
    for result in results:
        for name, count in result["normalised"].items():
            totals[name] = totals.get(name, 0) + count
    return totals


def _counts(names: Iterable[str], values: Iterable[str | None]) -> dict[str, int]:
    counter = Counter(values)
    return {name: counter[name] for name in names}


def _grouped(results: Iterable[Json], member: str) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for result in results:
        if result[member] is not None:
            groups.setdefault(result[member], []).append(result)
    return groups


def _summary(
    probes: Sequence[Json], results: Sequence[Json], databases: Sequence[Json], fail_on: str, is_named: bool
) -> Json:
    by_source = _grouped(results, "source")
    others = sorted({origin for probe in probes for origin in probe["other_origins"]})
    gaps = (entry.get("clock_gap") for entry in (*results, *databases))
    return {
        "probes": len(probes),
        **_agreement(results, is_named),
        "unobserved": sum(len(probe["unobserved"]) for probe in probes),
        **({"other_origins": others} if others else {}),
        "errors": sum(len(probe["errors"]) for probe in probes),
        "categories": _counts(CATEGORIES, (name for result in results for name in result["categories"])),
        "severities": _counts(SEVERITIES, (result.get("severity") for result in results)),
        "verdicts": _counts(VERDICTS, (verdict(result, fail_on) for result in results)),
        "known": _counts(
            KNOWN_STATES, (entry["known"]["state"] for entry in (*results, *databases) if "known" in entry)
        ),
        "follow_on": sum("follows" in result for result in results),
        "sources": {name: _agreement(by_source[name], is_named) for name in SOURCES if name in by_source},
        "normalised": _normalised(results),
        "ignored_query": sum(len(result["ignored_query"]) for result in results),
        "widest_clock_gap": max((gap for gap in gaps if gap is not None), default=None),
        "database_findings": sum(database["findings_total"] for database in databases),
    }


def _tools(results: Iterable[Json], is_named: bool) -> list[Json]:
    tools = [{"tool": name, **_agreement(steps, is_named)} for name, steps in _grouped(results, "tool").items()]
    return sorted(tools, key=lambda tool: (tool["equal"] / tool["steps"], tool["tool"]))


def _uses(labels: Iterable[str], member: str, entries: Iterable[Json]) -> list[Json]:
    used = Counter(label for entry in entries for label in entry.get(member, ()))
    return [{"label": label, "matches": used[label]} for label in labels]
