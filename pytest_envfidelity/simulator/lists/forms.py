"""Parameters that give a list another envelope, or a count in its place. Every list is taken to accept them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.dialect.messages import Reply
from pytest_envfidelity.simulator.dialect.parameters import Name
from pytest_envfidelity.simulator.lists.envelope import Envelope, Family, envelope_leaves
from pytest_envfidelity.simulator.lists.paging import Page
from pytest_envfidelity.simulator.lists.query import PAGING
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, frozen, grouped, leaves, text


class Trigger(NamedTuple):
    name: Name
    value: object = None
    """None if any value will do."""

    def is_in(self, sent: dict[Name, Json]) -> bool:
        return self.name in sent and self.value in (None, frozen(sent[self.name]))


class Oddity(NamedTuple):
    """An answer that is not in its route's usual form."""

    page: Page
    reply: Reply
    sent: dict[Name, Json]


@struct
class Form:
    trigger: Trigger
    at: Place | None
    """Where the entities go, if anywhere."""
    envelope: Envelope


def learn_forms(oddities: Sequence[Oddity], usual: Sequence[Page]) -> Iterator[Form]:
    """`usual` are pages of the same routes that came in the usual form."""
    plain = [page.request.parameters for page in usual]
    for trigger, same in grouped(oddities, lambda oddity: _trigger(oddity, plain)).items():
        if trigger:
            at = next((found for each in same if (found := _rows_at(each.reply.body, each.page)) is not None), None)
            samples = [(each.page, envelope_leaves(each.reply, at)) for each in same]
            envelope = Family([]).envelope(samples)
            if at is not None or envelope.is_computed:
                yield Form(trigger, at, envelope)


def _trigger(oddity: Oddity, plain: Sequence[dict[Name, Json]]) -> Trigger | None:
    for name, value in oddity.sent.items():
        role = oddity.page.role(name, value)
        trigger = Trigger(name, None if role in PAGING else frozen(value))
        is_about_field = oddity.page.kind.field_named(name[0]) or role in ("sort", "search")
        if not is_about_field and not any(map(trigger.is_in, plain)):
            return trigger
    return None


def _rows_at(value: Json, page: Page, at: Place = ()) -> Place | None:
    if isinstance(value, dict) and len(at) < 3:
        places = (_rows_at(member, page, (*at, name)) for name, member in value.items())
        return next((place for place in places if place is not None), None)
    if not (isinstance(value, list) and value and isinstance(value[0], dict) and page.kind.key):
        return None
    keys = {text(record.get(page.kind.key[-1])) for record in page.pool}
    return (
        at if any(place[-1] == page.kind.key[-1] and text(each) in keys for place, each in leaves(value[0])) else None
    )
