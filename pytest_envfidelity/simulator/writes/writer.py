"""Creates, updates and deletes of one type, the same for every dialect."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, MARKS
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, EntityType, Record
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn
from pytest_envfidelity.simulator.structs import Memo
from pytest_envfidelity.simulator.values import ABSENT, Place, as_list, dig, is_blank, is_key, planted
from pytest_envfidelity.simulator.words import stem
from pytest_envfidelity.simulator.writes.blueprint import Blueprint
from pytest_envfidelity.simulator.writes.codecs import Codec, Sent, added, conformed, operated, removed
from pytest_envfidelity.simulator.writes.consequences import Edit, Ripples, recomputed
from pytest_envfidelity.simulator.writes.dependents import Triggers, triggered_by
from pytest_envfidelity.simulator.writes.effects import Effects
from pytest_envfidelity.simulator.writes.inclusions import Inclusion
from pytest_envfidelity.simulator.writes.members import Intake, Member
from pytest_envfidelity.simulator.writes.offspring import Offspring
from pytest_envfidelity.simulator.writes.patches import Patch, merge_patched
from pytest_envfidelity.simulator.writes.references import references
from pytest_envfidelity.simulator.writes.serials import Serial

_MODES = {"add": added, "remove": removed}


@dataclass
class Writer:
    kind: EntityType
    intake: Intake
    blueprint: Blueprint
    ripples: Ripples = field(default_factory=Ripples)
    codecs: dict[tuple[Route | None, str], Codec] = field(default_factory=dict)
    effects: dict[Route, Effects] = field(default_factory=dict)
    triggers: Triggers = field(default_factory=dict)
    offspring: Offspring = field(default_factory=Offspring)
    inclusions: list[Inclusion] = field(default_factory=list)
    accepted: dict[str, set[str]] = field(default_factory=dict)
    """The JSON types in which each member, by field or else by name, was sent with success."""
    places: dict[str, Place] = field(default_factory=dict)
    """Where recorded creates put each member."""
    births: list[set[str]] = field(default_factory=list)
    """What each recorded create sent."""
    edits: set[str] = field(default_factory=set)
    """The recorded members that add to a field or take from it."""
    is_sparse: bool = False
    """Whether a write gave an entity a field that none had at the start, so that there may be more such."""

    @cached_property
    def expected(self) -> Memo[Concern, list[tuple[str, Place]]]:
        """The fields whose absence from a create is of concern, each with the place where it would be sent."""
        home = next((place[:-1] for place in self.places.values()), ())
        names = [name for name in dict.fromkeys((*self.places, *self.kind.examples)) if name[0] not in MARKS]
        places = [(name, self.places.get(name, (*home, name))) for name in names]
        return Memo(lambda matters: [each for each in places if matters("required", self.kind, each[0])])

    def create(
        self, turn: Turn, route: Route | None, members: list[Member], fixed: Record, *, bears: bool = True
    ) -> Record:
        record: Record = {}
        self._take(turn, route, members, record)
        record |= fixed
        for name, generator in self.blueprint.generators.items():
            if record.get(name) is None:
                record[name] = turn.given[name] if name in turn.given else generator(turn, record)
            if isinstance(generator, Serial):
                generator.note(turn.store, record)
        record[KEY] = self._key(turn, record, None)
        sent, spoken, constants = set(record), {member.name for member in members}, self.blueprint.constants
        for name in (*self.blueprint.defaults, *self.blueprint.guesses):
            if name not in sent:
                record[name] = (
                    constants[name] if name in constants else self.blueprint.default(name, record, turn, spoken)
                )
        self._trigger(turn, {}, record, sent)
        for name in {name: None for name, _ in self.triggers if name not in sent}:
            for other, generator in triggered_by(self.triggers, name, record.get(name)).items():
                if other not in sent and self.blueprint.varies(other):
                    record[other] = generator(turn, record)
        for name, formula in self.kind.reckoning:
            if (
                name not in sent
                and name not in self.blueprint.unspelled
                and (value := formula(record, turn.store)) is not ABSENT
            ):
                record[name] = value
        record = self._commit(turn, {}, record)
        self._attach(turn, members, record)
        if bears and self.offspring.children:
            named = dict(self.offspring.bear(turn, self.kind, record))
            record = turn.store.table(self.kind)[record[KEY]]
            record = self._commit(turn, record, record | named)
        return record

    def update(self, turn: Turn, route: Route, members: list[Member], before: Record) -> Record:
        record, effects = dict(before), self.effects.get(route) or Effects()
        sent = {member.field or member.name for member in members}
        for name in before if effects.replaces or effects.resets else ():
            if name not in sent and effects.resets.get(name, effects.replaces) and self.is_replaced(name):
                record[name] = self.blueprint.default(name, record, turn)
                if not effects.resets and record[name] != before[name]:
                    turn.doubt("the capture does not show what becomes of a field that this call leaves out")
        self._take(turn, route, members, record)
        effects.apply(self.kind, record, members, turn)
        self._trigger(turn, before, record, {name for name in sent if record.get(name) != before.get(name)})
        record[KEY] = self._key(turn, record, before[KEY])
        return self._commit(turn, before, recomputed(self.kind, before, record, turn.store, turn.store))

    def delete(self, turn: Turn, record: Record) -> None:
        self.ripples.commit(turn.store, Edit(self.kind, record, {}))

    def _key(self, turn: Turn, record: Record, held: str | None) -> str:
        """No entity is stored without a key of its own."""
        key = self.kind.key_of(record)
        if key is None:
            name = next((name for name in self.kind.key if not is_key(record.get(name))), "")
            raise Fault("type" if name in record else "required", self.kind, name, record.get(name, ABSENT), (name,))
        if key != held and (other := turn.store.table(self.kind).get(key)) and RETIRED not in other:
            raise Fault(
                "duplicate", self.kind, self.kind.key[-1], record[self.kind.key[-1]], other=other, other_kind=self.kind
            )
        return key

    def is_replaced(self, name: str) -> bool:
        kept = (
            name[0] in MARKS or name in self.kind.key or name in self.blueprint.generators or name in self.kind.formulas
        )
        made = (
            any(case.value is not ABSENT for case in self.blueprint.defaults.get(name, ()))
            and name not in self.accepted
        )
        kept = kept or (name in self.kind.links and name not in self.accepted)
        kept = kept or not is_blank(self.blueprint.guesses.get(name) or None)
        return not kept and (not made if self.blueprint.schemaless else name in self.accepted)

    def _take(self, turn: Turn, route: Route | None, members: list[Member], record: Record) -> None:
        mode = next((_MODES.get(str(member.value)) for member in members if stem(member.name) == "op"), None)
        for member in members:
            name = member.field or member.name
            if name not in self.accepted:
                turn.doubt(f"no recorded write sends `{member.name}`", unfamiliar=True)
            if member.field is None and not self._keeps(name):
                continue
            if member.patch:
                record[name] = self._patched(turn, name, member.patch, record)
                continue
            if member.inside:
                known = (each for each in self.kind.examples[name] if dig(each, member.inside) == member.value)
                like = next(known, None) if isinstance(self.kind.example(name), dict) else None
                record[name] = planted(like or record.get(name) or self.kind.example(name), member.inside, member.value)
                continue
            edit = member.edit
            if member.value == record.get(name, ABSENT) and not (mode or edit):
                continue
            if isinstance(member.value, dict) and name not in self.kind.links and _is_merge_patch(turn):
                record[name] = merge_patched(record.get(name), member.value)
                continue
            if edit and member.name not in self.edits:
                turn.doubt(f"no recorded write sends `{member.name}`", unfamiliar=True)
            value = member.value
            if route and name in self.kind.links:
                value = self.offspring.mention(turn, self.kind.links[name], value)
            sent = Sent(self.kind, name, value, record.get(name, ABSENT), turn.store, turn.now)
            value = operated(sent)
            if value is NotImplemented:
                plain: Codec = (
                    (lambda each: each.value)
                    if self.blueprint.schemaless and name not in self.kind.links
                    else conformed
                )
                value = (
                    _MODES.get(edit or "")
                    or mode
                    or self.codecs.get((route, name))
                    or self.codecs.get((None, name), plain)
                )(sent)
            record[name] = value

    def _keeps(self, name: str) -> bool:
        """Whether a member that is no known field becomes one."""
        is_open = self.blueprint.schemaless or (self.is_sparse and "password" not in name.lower())
        return is_open and name not in self.accepted and name[:1] != HIDDEN

    def _patched(self, turn: Turn, name: str, patch: Patch, record: Record) -> Json:
        turn.doubt(f"a part of `{name}` is edited as JSON Patch prescribes")
        value = patch(record.get(name, ABSENT))
        if value is ABSENT:
            return self.blueprint.default(name, record, turn)
        return references(value, self.kind.links[name], turn.store) if name in self.kind.links else value

    def _trigger(self, turn: Turn, before: Record, record: Record, sent: set[str]) -> None:
        for name in (
            [name for name in record if name in sent and record[name] != before.get(name)] if self.triggers else ()
        ):
            for other, generator in triggered_by(self.triggers, name, record[name]).items():
                if other not in sent and generator is not triggered_by(self.triggers, name, before.get(name)).get(
                    other
                ):
                    record[other] = generator(turn, record)

    def _commit(self, turn: Turn, before: Record, record: Record) -> Record:
        for inclusion in self.inclusions:
            inclusion.apply(before, record)
        record = {name: value for name, value in record.items() if value is not ABSENT}
        self.ripples.commit(turn.store, Edit(self.kind, before, record))
        return turn.store.table(self.kind).get(record[KEY], record)

    def _attach(self, turn: Turn, members: list[Member], record: Record) -> None:
        """A member such as `customerId` that is no field puts the new entity into that entity's list."""
        for member in members:
            for owner, name in self.ripples.referrers.get(self.kind, ()) if member.field is None else ():
                if stem(member.name) == "".join(owner.noun) and owner.links[name].many:
                    for parent in turn.store.follow(replace(owner.links[name], target=owner), member.value):
                        grown = [*as_list(parent.get(name)), self.kind.reference(record)]
                        self.ripples.commit(turn.store, Edit(owner, parent, parent | {name: grown}))


def _is_merge_patch(turn: Turn) -> bool:
    return "merge-patch" in (turn.request.call.header("content-type") or "")
