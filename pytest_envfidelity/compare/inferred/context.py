"""What the call and the objects around a value say about it."""

from __future__ import annotations

import re

from pytest_envfidelity.compare.addresses import own_origin
from pytest_envfidelity.compare.inferred.entities import Entities, Entity, is_rpc_call, route_of, segment_kind
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting
from pytest_envfidelity.compare.inferred.names import Field, field_named
from pytest_envfidelity.compare.inferred.spots import CHUNK, RUN
from pytest_envfidelity.compare.places import GUESS, Place
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import SAFE_METHODS
from pytest_envfidelity.core.urls import decode_segment

_SCANNED = 65536
_CREATES = re.compile(r"(?:^|_)(?:create|insert|new)(?:_|$)")


class Context:
    """One step, as the inferred reading sees it."""

    def __init__(self, scene: Scene, known: Knowledge) -> None:
        self.scene, self.ordinal = scene, scene.ordinal
        self.route = route_of(scene.call, scene.tool)
        self.is_rpc = is_rpc_call(scene.call.body.value)
        self._entities = Entities(self.route, is_rpc=self.is_rpc)
        self.entity_of = self._entities.holding
        self.origins = scene.origin, own_origin(scene)
        if not scene.sent.host:  # a link to a bucket must go on naming it
            known.roots[scene.origin] = scene.live.facts.prefix, own_origin(scene), scene.env.facts.prefix
        succeeded = scene.live.status // 100 == scene.env.status // 100 == 2
        self.writes = succeeded and scene.call.method in ("POST", "PUT")
        self.changes = succeeded and scene.call.method not in SAFE_METHODS
        self.stamps, self.step = known.stamps, known.stamps.timeline.step_of(scene)
        self.sent, self.timings = known.sent, known.timings
        self.sent.add(scene, self.route, known.was_given)
        self._ledger, self._equal_texts, self.kinds = known.ledger, known.equal_texts, known.ledger.kinds

    @cached_property
    def requested(self) -> set[str]:
        """The words and numbers of the application's request."""
        call = self.scene.call
        text = f"{decode_segment(call.target)} {call.body.text[:_SCANNED]}"
        return {*RUN.findall(text), *CHUNK.findall(text)}

    @cached_property
    def path_partners(self) -> dict[str, dict[str, None]]:
        """The words and numbers of the path, each with what it was translated to, the last place last."""
        partners: dict[str, dict[str, None]] = {}
        for live, env in zip(RUN.findall(self.scene.call.path), RUN.findall(self.scene.sent.path), strict=False):
            partners.setdefault(live, {}).pop(env, None)
            partners[live][env] = None
        return partners

    @cached_property
    def creates(self) -> bool:
        """Whether the call says that it makes something, so that a bare number in its answer is the new id."""
        tool = self.scene.tool
        to_a_collection = not (tool and tool.operation) and self.scene.call.path.rstrip("/").endswith("s")
        return to_a_collection or self.says_created

    @property
    def says_created(self) -> bool:
        return self.scene.live.status == 201 or bool(self.scene.tool and _CREATES.search(self.scene.tool.name))

    def was_sent(self, text: str) -> bool:
        """Whether the environment merely repeats what it was sent."""
        return text in self._sent_text

    def is_written(self, entity: Entity) -> bool:
        """Whether this call made or changed the entity, whatever its name now is."""
        return self.writes and entity.depth == 0 and not entity.listed

    def is_created(self, entity: Entity, live_id: str) -> bool:
        return self.is_written(entity) and (self.scene.live.status == 201 or live_id not in self._addressed)

    def is_known(self, live: str, env: str) -> bool:
        return (live, env) in self._ledger.unequal

    def is_token(self, live: str) -> bool:
        return live in self._ledger.tokens.forward

    def was_equal(self, live: Json) -> bool:
        return type(live) is str and live in self._equal_texts

    def is_call_id(self, place: Place) -> bool:
        return self.is_rpc and place.key == "id" and self._entities.is_rpc_envelope(place.parent)

    def sighting(self, place: Place, field: Field, live: str, env: str) -> Sighting:
        """Two ids in a field that is named like an id."""
        entity = self.entity_of(place)
        seen = Sighting(live, env, entity.kind, self.ordinal, place.trust is GUESS)
        if not field.kind and place.key == place.name:
            seen.label, seen.subtype, seen.is_own = entity.label, entity.subtype, True
            if entity.depth or field_named(entity.kind).person:
                seen.refers_to = field_named(entity.kind).likely_kinds(entity.kind)
            elif entity.listed:
                seen.scope = self.route.values
            else:
                seen.scope, seen.created = self.route.parents, self.writes and self.is_created(entity, live)
                seen.vouched = bool(self.route.values) and not seen.created and env in self.path_partners.get(live, ())
        else:
            may_vary = field.any_kind or field.relative or field.person or field.kind.endswith("able")
            seen.kind = (may_vary and _kind_beside(place)) or field.kind or entity.kind
            seen.refers_to = field.likely_kinds(entity.kind) if may_vary else ()
            if field.relative or (field.any_kind and seen.kind == field.kind):
                seen.kind, seen.subtype = f"{entity.kind} {field.kind}", entity.subtype
            elif field.kind == entity.kind:
                seen.label, seen.created = entity.label, self.writes and self.is_created(entity, live)
        if place.key == 0 and place.parent and len(place.parent.live) == 2:  # a reference spelled [id, name]
            label = place.parent.live[1]
            seen.label = label if type(label) is str and [label] == place.parent.env[1:] else seen.label
        if field.column:
            seen.kind += f":{field.column}"
        return seen

    def token(self, place: Place, live: str, env: str) -> Sighting:
        seen = Sighting(live, env, TOKENS, self.ordinal, place.trust is GUESS)
        field = field_named(place.name)
        if live != env and field.role == "id" and not field.kind:
            seen.is_own = True
            entity = self.entity_of(place)
            seen.label, seen.created = entity.label, self.writes and self.is_created(entity, live)
        return seen

    @cached_property
    def _addressed(self) -> set[str]:
        return {*RUN.findall(decode_segment(self.scene.call.target)), *self.route.values}

    @cached_property
    def _sent_text(self) -> str:
        return " ".join([self.scene.sent.body.text[:_SCANNED], *(value for _, value in self.scene.sent.query)])


def _kind_beside(place: Place) -> str:
    """For `target_id`, the kind in `target_type`."""
    members = place.parent.live if place.parent else None
    if type(members) is not dict:
        return ""
    stem = place.name[:-2]
    for name in (stem + "type", stem + "Type", stem + "kind", stem + "model"):
        if type(members.get(name)) is str:
            return segment_kind(members[name].rpartition(".")[2])
    return ""
