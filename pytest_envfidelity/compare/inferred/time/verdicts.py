"""The times of one answer: whose they are, and how they stand to each other."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import islice

from pytest_envfidelity.compare.inferred.claims import Clocks
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.entities import Entity
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.time.clocks import DAY, IN_PARTS, MINUTE, RELATIVE, Clock, read_clock
from pytest_envfidelity.compare.inferred.time.origins import Standing, seeded_between
from pytest_envfidelity.compare.inferred.time.stamps import Ruling, Slot, are_out_of_order
from pytest_envfidelity.compare.places import SURE, Place
from pytest_envfidelity.core.lazy import cached_property

_MOST_BESIDE = 10
_WEEKLY = re.compile("week|next", re.IGNORECASE)


def _is_as_sent(ours: Clock, theirs: Clock, env_sent: str) -> bool:
    sent = read_clock(env_sent)
    return sent is not None and sent.instants[0] == theirs.instants[0] and ours.offset == theirs.offset


def _is_whole_list(entity: Entity, context: Context) -> bool:
    """Whether a list in a write's answer holds what was written, rather than the collection that it went into."""
    items = entity.place and entity.place.parent
    return bool(items and len(items.live) == 1) or context.says_created


class TimeVerdicts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in_record: dict[Place | None, list[tuple[Place, Ruling]]] = {}
        """The times of the answer, or of one item of a list."""
        self._in_list: dict[Hashable, Ruling] = {}
        """The latest time of each field among the items of a list."""

    @cached_property
    def _seeds(self) -> tuple[float, float, float, float]:
        context = self._context
        return (0, 0, 0, 0) if context.changes else seeded_between(context.stamps.timeline, context.step or 0)

    def objection(self, place: Place, clocks: Clocks) -> str | None:
        context, step, pair = self._context, self._context.step, (clocks.live, clocks.env)
        if step is None:  # without start times, only the format can be checked
            are_dates = clocks.live.layout != RELATIVE and not (pair[0].instants[0] % DAY or pair[1].instants[0] % DAY)
            return "a date is compared as it stands" if are_dates and pair[0] != pair[1] else None
        echo = context.sent.instant(clocks.live.instants[0], context.ordinal)
        if not echo and self._are_plain_seeds(*pair) and not context.was_equal(place.live):
            ruling = context.stamps.first_seed(self._slot(place) if clocks.is_whole else None, step, pair)
            if ruling:
                return self._to_order(place, ruling)
        if pair[0] != pair[1] and clocks.live.layout != RELATIVE:
            if echo and echo.is_own and _is_as_sent(*pair, echo.env):
                return None
            if (echo or context.was_equal(place.live)) and not context.stamps.is_of_the_probe(step, clocks.live):
                return echo.objection if echo else "both sides gave this date before"
        # The parts of a clock are one value, and a text may hold several.
        place = place.parent if clocks.live.layout in IN_PARTS and place.parent else place
        slot = self._slot(place) if clocks.is_whole else None
        ruling = context.stamps.recall(slot, step, pair) or context.stamps.rule(
            slot, step, pair, self._standing(place), partial(self._beside, place)
        )
        is_ordered = ruling.origin and clocks.live.layout != RELATIVE
        return ruling.objection or (self._to_order(place, ruling) if is_ordered else None)

    def _are_plain_seeds(self, ours: Clock, theirs: Clock) -> bool:
        least, most, env_least, env_most = self._seeds
        live, env = ours.instants[0], theirs.instants[0]
        is_between = least < live < most and env_least < env < env_most and live != env
        return is_between and ours.offset == theirs.offset == 0 and live % MINUTE > 0 and ours.layout not in IN_PARTS

    def _slot(self, place: Place) -> Slot | None:
        context, holder = self._context, place.parent
        if place.key != place.name or place.trust is not SURE:
            return None
        entity = context.entity_of(place)
        within = "" if holder is entity.place or holder is None else holder.name
        if entity.identity is not None:
            # A random id is the same entity under any name.
            kind = "" if type(entity.identity) is str and context.is_token(entity.identity) else entity.kind
            return (kind, within, place.name), (entity.identity, entity.subtype)
        call = context.scene.call
        is_addressed = not entity.listed and call.method != "POST" and context.scene.live.status < 300
        return ((entity.kind, within, place.name), call.target) if is_addressed else None

    def _standing(self, place: Place) -> Standing:
        context, field = self._context, field_named(place.name)
        entity = context.entity_of(place)
        is_own = context.changes and entity.depth == 0 and (not entity.listed or _is_whole_list(entity, context))
        is_addressed = str(entity.identity) in context.route.values
        is_new = context.writes and context.creates and (context.scene.live.status == 201 or not is_addressed)
        is_edited = field.last_change and (is_addressed or context.scene.call.method in ("PUT", "PATCH"))
        of_entity = entity.identity is not None or entity.listed or bool(context.route.values) or field.stamp
        is_now = is_own and (is_edited or (is_new and (field.creation or field.last_change)))
        is_undated = context.scene.live.header("date") is None
        is_stored, is_weekly = entity.identity is not None or field.stamp, _WEEKLY.search(place.name) is not None
        written = is_own and (is_new or is_edited)
        return Standing(of_entity, written, field.stamp, is_stored, is_weekly, is_now and is_undated)

    def _beside(self, place: Place) -> Iterator[tuple[Clock, Clock]]:
        holder = place.parent
        if holder is None or type(holder.live) is not dict:
            return iter(())
        pairs = (
            (read_clock(ours), read_clock(holder.env.get(key))) for key, ours in holder.live.items() if key != place.key
        )
        return islice(((ours, theirs) for ours, theirs in pairs if ours and theirs), _MOST_BESIDE)

    def _to_order(self, place: Place, ruling: Ruling) -> str | None:
        holder, stamps, step = place.parent, self._context.stamps, self._context.step or 0
        record = holder
        while record and record.parent and type(record.key) is not int:
            record = record.parent
        siblings = self._in_record.setdefault(record, [])
        for beside, other in siblings[-_MOST_BESIDE:]:
            is_close = beside.parent is holder
            if not (is_close and beside.name == place.name) and (
                are_out_of_order(ruling, other, of_one_entity=is_close)
                or (is_close and stamps.hides_a_gap(step, ruling, other))
            ):
                return f"it stands in another order to {beside.pointer} than the application's does"
        siblings.append((place, ruling))
        if holder is None or type(holder.key) is not int or place.trust is not SURE:
            return None
        previous = self._in_list.get((holder.parent, place.name))
        self._in_list[holder.parent, place.name] = ruling
        if previous and are_out_of_order(ruling, previous, of_one_entity=False):
            return "it stands in another order to the previous item's than the application's does"
        return None
