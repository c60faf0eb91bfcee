"""From a capture to a model, stage by stage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, groupby

from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.simulator.contained import attempt, contained
from pytest_envfidelity.simulator.dialect.messages import Event, Recollection, Route
from pytest_envfidelity.simulator.dialect.routes import Router
from pytest_envfidelity.simulator.discovery.acts import Act, find_acts
from pytest_envfidelity.simulator.discovery.bags import gather_bags
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.discovery.events import read_timeline
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.discovery.links import find_plain_links, find_relations
from pytest_envfidelity.simulator.discovery.marks import count_as_writes, find_marks
from pytest_envfidelity.simulator.discovery.renames import find_renames
from pytest_envfidelity.simulator.discovery.rosters import with_rosters
from pytest_envfidelity.simulator.discovery.spawns import find_spawns
from pytest_envfidelity.simulator.errors.book import RuleBook
from pytest_envfidelity.simulator.errors.evidence import gather_evidence
from pytest_envfidelity.simulator.model import Model
from pytest_envfidelity.simulator.operations.labels import label_edits
from pytest_envfidelity.simulator.operations.learn_reads import ReadLearner
from pytest_envfidelity.simulator.operations.learn_writes import WriteLearner
from pytest_envfidelity.simulator.operations.parts import learn_part
from pytest_envfidelity.simulator.operations.recorded import Recorded
from pytest_envfidelity.simulator.operations.siblings import with_siblings
from pytest_envfidelity.simulator.rehearsal import Rehearsal
from pytest_envfidelity.simulator.state.schema import Record
from pytest_envfidelity.simulator.state.turn import NO_TIME
from pytest_envfidelity.simulator.values import grouped, spread
from pytest_envfidelity.simulator.views.gallery import Gallery
from pytest_envfidelity.simulator.views.view import Studio
from pytest_envfidelity.simulator.writes.blueprint import Blueprint
from pytest_envfidelity.simulator.writes.consequences import Ripples
from pytest_envfidelity.simulator.writes.habits import share_habits
from pytest_envfidelity.simulator.writes.learn_writer import learn_writer
from pytest_envfidelity.simulator.writes.members import Intake
from pytest_envfidelity.simulator.writes.offspring import learn_offspring
from pytest_envfidelity.simulator.writes.relations import learn_ripples
from pytest_envfidelity.simulator.writes.writer import Writer

_RECORDINGS_PER_ROUTE = 200


def learn(capture: Recording, manifest: Manifest | None = None) -> Model:
    """The model of a capture. Its routes come from the capture's values, so a coarse manifest does it no harm."""
    rehearsal = prepare(capture)
    with contained("which routes the capture confirms"):
        return rehearsal.judged()
    return rehearsal.model


def prepare(capture: Recording) -> Rehearsal:
    """The model, not yet judged, with the evidence to judge it by.

    A defect that no stage contains costs the types, so that each route answers as recorded; failing that, the routes.
    """
    with contained("the capture's entities"):
        timeline = read_timeline(capture)
        return _prepare(capture, Catalog(timeline, with_rosters(timeline, gather_bags(timeline))))
    with contained("the capture's routes"):
        return _prepare(capture, Catalog(read_timeline(capture), []))
    return _prepare(capture, Catalog(read_timeline(replace(capture, exchanges=())), []))


def _prepare(capture: Recording, catalog: Catalog) -> Rehearsal:
    timeline = catalog.timeline
    find_plain_links(catalog)
    relations = find_relations(catalog)
    acts = find_acts(catalog, relations)
    with contained("renames"):
        find_renames(catalog, chain(*acts.values()))
    marks: dict[Route, Record] = attempt("reads that leave a mark", lambda: find_marks(catalog), {})
    spawns: list[Act] = attempt("entities made on the side", lambda: find_spawns(catalog, acts), [])
    history = History(catalog, [*chain(*acts.values(), *count_as_writes(catalog, marks).values()), *spawns])
    causes = {act.event: act for act in history.acts if act.effect != "spawn"}
    studio = Studio(Gallery(catalog, history))

    acts_on = grouped(history.acts, lambda act: act.kind)
    writers = {kind: Writer(kind, Intake(kind), Blueprint(kind)) for kind in catalog.kinds}
    for kind in catalog.kinds:
        with contained(kind):
            writers[kind] = learn_writer(kind, acts_on.get(kind, ()), history)
    with contained("what the types' writes have in common"):
        share_habits(writers.values())
    with contained("entities made on the side"):
        learn_offspring(spawns, causes, writers)
    start = history.at(0)
    ripples = attempt("the consequences of writes", lambda: learn_ripples(catalog.kinds, history, start), Ripples())
    for writer in writers.values():
        writer.ripples = ripples

    reads = ReadLearner(catalog, relations, history, studio).learn(marks)
    for route in (route for route in timeline.successes if route.method == "GET"):
        with contained(route):
            has_entities = route in reads and (shown := reads[route].kind) and shown.key
            if not has_entities and (
                part := learn_part(route, timeline.successes[route], catalog.steps.of(route), history)
            ):
                reads[route] = part
    learner = WriteLearner(catalog, history, studio, writers, reads)
    operations = dict(reads)
    for route in (route for route in acts if acts[route]):
        with contained(route):
            operations[route] = learner.learn(route, acts[route])
    by_route = grouped(timeline.events, lambda event: event.route)
    left = {route: catalog.steps.of(route) for route in timeline.successes if route not in operations}
    with contained("labels"):
        operations |= {edit.route: edit for edit in label_edits(timeline.successes, catalog.kinds, left)}
    operations |= {
        route: _recorded(route, by_route, catalog) for route in timeline.successes if route not in operations
    }
    with contained("routes that the capture lacks"):
        operations = with_siblings(operations, writers, studio)
    operations |= {route: _recorded(route, by_route, catalog) for route in by_route if route not in operations}

    evidence = gather_evidence({}, operations, history)
    book = RuleBook(evidence, writers, start)
    with contained("the capture's errors"):
        evidence = gather_evidence(by_route, operations, history)
        book = RuleBook(evidence, writers, start)
    early = [event for event in timeline.events if event.epoch == 0 and event.route in timeline.reads]
    model = Model(
        kinds=tuple(catalog.kinds),
        start={kind: start.table(kind) for kind in catalog.kinds},
        operations=operations,
        dialect=timeline.dialect,
        router=Router(operations),
        book=book,
        reads=frozenset(timeline.reads | {route for route in operations if route.method == "GET"}),
        first_answers=Recollection(reversed(early)),
        unexplained=Recollection(evidence.unexplained),
        routes_of=_routes_by_ordinal(timeline.events),
        origin=capture.origin,
        span=capture.span,
        clock=capture.span[1] if capture.span else NO_TIME,
    )
    return Rehearsal(model, timeline, history, causes)


def _routes_by_ordinal(events: list[Event]) -> dict[int, tuple[Route, ...]]:
    shared: dict[tuple[Route, ...], tuple[Route, ...]] = {}
    found = ((ordinal, tuple(each.route for each in same)) for ordinal, same in groupby(events, lambda e: e.ordinal))
    return {ordinal: shared.setdefault(routes, routes) for ordinal, routes in found}


def _recorded(route: Route, events: Mapping[Route, list[Event]], catalog: Catalog) -> Recorded:
    if route not in catalog.timeline.successes:
        reason = "it never succeeded in the capture"
    elif route in catalog.timeline.reads:
        reason = "its answers hold no entities that the request names"
    else:
        reason = "the capture does not show which entity it changes"
    kept = tuple(spread(events[route], _RECORDINGS_PER_ROUTE))
    return Recorded(route=route, steps=catalog.steps.of(route), events=kept, reason=reason)
