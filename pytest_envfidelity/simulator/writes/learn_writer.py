"""Builds a type's writer from its recorded writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_envfidelity.core.jsonvalue import Json, type_name
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import EntityType, Record
from pytest_envfidelity.simulator.values import ABSENT, grouped, spread
from pytest_envfidelity.simulator.words import stem
from pytest_envfidelity.simulator.writes.blueprint import learn_blueprint
from pytest_envfidelity.simulator.writes.codecs import Codec, Sent, learn_codec
from pytest_envfidelity.simulator.writes.dependents import learn_dependents
from pytest_envfidelity.simulator.writes.effects import Change, learn_effects, renewals
from pytest_envfidelity.simulator.writes.formulas import learn_formulas
from pytest_envfidelity.simulator.writes.inclusions import learn_inclusions
from pytest_envfidelity.simulator.writes.members import Member, learn_intake
from pytest_envfidelity.simulator.writes.writer import Writer

_Sending = Mapping[Act, list[Member]]


def learn_writer(kind: EntityType, recorded: Sequence[Act], history: History) -> Writer:
    by_route = grouped((act for act in recorded if act.effect in ("create", "update")), lambda act: act.event.route)
    acts = [act for same in by_route.values() for act in spread(same, 12)]
    intake = learn_intake(kind, acts)
    members = {act: intake.sent_by(act.event.request, act.address) for act in acts}
    writable = {member.field or member.name for act in acts for member in members[act] if not _repeats(member, act)}
    births = [
        (act, {member.field or member.name for member in members[act]} | _from_path(act))
        for act in acts
        if act.effect == "create" and act.after and act.after[0]
    ]
    learn_formulas(kind, history, writable, births)
    writer = Writer(kind, intake, learn_blueprint(kind, births, history), births=[names for _, names in births])
    versions = history.versions(kind)
    records = [record for _, record in spread(versions, 40)]
    writer.inclusions = learn_inclusions(kind, records)
    for inclusion in writer.inclusions:
        writer.blueprint.forget(inclusion)
    writer.triggers = learn_dependents(kind, records, [act.after[0] for act, _ in births], writable)
    writer.is_sparse = _gains_fields(members, [record for epoch, record in versions[:200] if not epoch])
    _note_accepted(writer, members)
    writer.codecs = _codecs(kind, members, history)
    for route in by_route:
        updates = {act: members[act] for act in acts if act.event.route == route and act.effect == "update"}
        changes = _changes(updates)
        resets = _resets(writer, route, changes)
        effects = writer.effects[route] = learn_effects(kind, changes, writable, resets, writer.triggers, history)
        if resets and (route.method == "PUT" or len(resets) > 1):
            effects.replaces = 2 * sum(resets.values()) > len(resets)
    relinks = grouped((act for act in recorded if act.effect == "relink"), lambda act: act.event.route)
    for route, same in relinks.items():
        changes = _changes({act: [Member((act.link,), ABSENT, act.link)] for act in same[:12]})
        writer.effects[route] = renewals(kind, [each for each in changes if each.moved(each.act.link)], history)
    return writer


def _repeats(member: Member, act: Act) -> bool:
    """A client that sends back what it has read shows nothing of how that field is set."""
    return bool(act.before) and act.before[0].get(member.field or "", ABSENT) == member.value


def _from_path(act: Act) -> set[str]:
    return {
        name
        for slot, name in act.kind.parents.items()
        if None in act.event.route.template and slot in act.entities[0].parents
    }


def _gains_fields(members: _Sending, at_start: list[Record]) -> bool:
    gained = (
        member.field
        for act, sent in members.items()
        if act.effect == "update" and act.after
        for member in sent
        if member.field in act.after[0] and member.field not in act.before[0]
    )
    return len(at_start) > 2 and any(all(name not in record for record in at_start) for name in gained)


def _note_accepted(writer: Writer, members: _Sending) -> None:
    for act, sent in members.items():
        for member in sent:
            name = member.field or member.name
            types = writer.accepted.setdefault(name, set())
            if not (isinstance(member.value, dict) and "__op" in member.value):
                types.add(type_name(member.value))
            if member.edit:
                writer.edits.add(member.name)
            if act.effect == "create":
                writer.places.setdefault(name, member.place)


def _codecs(kind: EntityType, members: _Sending, history: History) -> dict[tuple[Route | None, str], Codec]:
    """One for each field. Where none fits all routes, one for each route."""
    samples: dict[tuple[Route | None, str], list[tuple[Sent, Json]]] = {}
    for act, sent in members.items():
        for member in sent if act.after and not any(stem(each.name) == "op" for each in sent) else ():
            name = member.field or ""
            if name in act.after[0] and not (member.inside or member.patch or member.edit or _repeats(member, act)):
                store = history.at(act.event.epoch + (act.effect == "create" or name in kind.links))
                value = Sent(kind, name, member.value, act.before[0].get(name, ABSENT), store)
                for route in (act.event.route, None):
                    samples.setdefault((route, name), []).append((value, act.after[0][name]))
    codecs = {key: codec for key in samples if key[0] is None and (codec := learn_codec(samples[key]))}
    unsettled = (key for key in samples if (None, key[1]) not in codecs)
    return codecs | {key: codec for key in unsettled if (codec := learn_codec(samples[key]))}


def _changes(members: _Sending) -> list[Change]:
    pairs = ((act, pair) for act in members for pair in zip(act.before, act.after, strict=True))
    return [Change(act, members[act], before, after) for act, (before, after) in pairs if before][:24]


def _resets(writer: Writer, route: Route, changes: Sequence[Change]) -> dict[str, bool]:
    """For each field that a call left out while it had a value of its own: whether it lost that."""
    lost: dict[str, bool] = {}
    for change in (each for each in changes if each.named):
        for name, value in change.before.items():
            if value and name not in change.named and name in writer.accepted and writer.is_replaced(name):
                defaults = [case.value for case in writer.blueprint.defaults.get(name, ())]
                after = change.after.get(name, ABSENT)
                if value not in defaults:
                    lost[name] = lost.get(name, True) and change.moved(name) and (not after or after in defaults)
    # Outside a PUT, one field alone was likelier cleared by the state that the call set.
    return lost if route.method == "PUT" or sum(lost.values()) != 1 else {}
