"""What the built-in environment can serve from a capture, judged from that capture alone."""

from __future__ import annotations

from collections import Counter

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import counted, printable
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.simulator.advice import advice_for, general_advice
from pytest_envfidelity.simulator.learn import prepare
from pytest_envfidelity.simulator.model import Model
from pytest_envfidelity.simulator.tools import Standing, standings

FORMAT = 1
_SERVED = ("state", "guessed", "replayed")
_LISTED_ORDINALS = 50
_HEADING = "{side}: {state} from state, {guessed} guessed, {replayed} replayed"


def coverage(capture: Recording, manifest: Manifest) -> Json:
    rehearsal = prepare(capture)
    model = rehearsal.judged()
    played = rehearsal.whole()
    tools = [_tool(model, standing) for standing in standings(model, manifest).values()]
    sides = {"reads": True, "writes": False}
    return {
        "coverage_format": FORMAT,
        "evidence_id": capture.evidence_id,
        "types": [
            {"name": kind.name, "key": list(kind.key), "entities": len(model.start[kind])} for kind in model.kinds
        ],
        **{side: [entry for is_read, entry in tools if is_read is wanted] for side, wanted in sides.items()},
        "reproduced": {
            side: _tally([(event.ordinal, right) for event, right in played if (event.route in model.reads) is wanted])
            for side, wanted in sides.items()
        },
        "record_next": general_advice(model),
    }


def _tool(model: Model, standing: Standing) -> tuple[bool, Json]:
    verdict = standing.verdict
    operations = [model.operations[route] for route in standing.routes]
    modelled = next((each for each in operations if each.kind), None)
    served = "state" if verdict.confirmed else "guessed" if modelled else "replayed"
    return standing.is_read, {
        "tool": standing.tool.name,
        "served": served,
        "effect": modelled.effect if modelled else None,
        "type": modelled.kind.name if modelled and modelled.kind else None,
        "reason": verdict.reason or None,
        "contradicted_by": verdict.ordinal,
        "record_next": advice_for(modelled, verdict, standing.is_read),
    }


def _tally(results: list[tuple[int, bool]]) -> Json:
    missed = [ordinal for ordinal, right in results if not right]
    right = len(results) - len(missed)
    ratio = right / len(results) if results else None
    return {"calls": len(results), "equal": right, "ratio": ratio, "missed_ordinals": missed[:_LISTED_ORDINALS]}


def coverage_text(document: Json) -> str:
    entities = sum(kind["entities"] for kind in document["types"])
    lines = [f"State: {counted(entities, 'entity', 'entities')} of {counted(len(document['types']), 'type')}"]
    for side in ("reads", "writes"):
        counts = Counter(entry["served"] for entry in document[side])
        own = document["reproduced"][side]
        lines += [
            "",
            _HEADING.format(side=side.capitalize(), **{way: counts[way] for way in _SERVED}),
        ]
        if own["calls"]:
            lines.append(f"  reproduces {own['equal']} of the capture's {own['calls']} ({own['ratio']:.1%})")
        for entry in sorted(document[side], key=lambda entry: _SERVED.index(entry["served"])):
            lines += _entry_lines(entry)
    if document["record_next"]:
        lines += ["", "Also worth recording:", *(f"  {advice}" for advice in document["record_next"])]
    return "\n".join(map(printable, lines))


def _entry_lines(entry: Json) -> list[str]:
    lines = [f"  {entry['served']:<9}{entry['tool']}" + (f" ({entry['effect']})" if entry["effect"] else "")]
    if entry["reason"]:
        where = "" if entry["contradicted_by"] is None else f" (record {entry['contradicted_by']})"
        lines.append(f"{'':<13}why: {entry['reason']}{where}")
    if entry["record_next"]:
        lines.append(f"{'':<13}record: {entry['record_next']}")
    return lines
