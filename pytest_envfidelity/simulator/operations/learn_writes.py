"""Builds the operation of each route that writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.discovery.varieties import variety
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead
from pytest_envfidelity.simulator.operations.writes import Create, Delete, Relink, Update, Write, asks_for_entity
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import NO_TIME, Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import Place, dig, grouped, leaves, spread, text
from pytest_envfidelity.simulator.views.view import Studio
from pytest_envfidelity.simulator.writes.members import payload
from pytest_envfidelity.simulator.writes.patches import edits_in
from pytest_envfidelity.simulator.writes.receipts import NO_CONTENT, Outcome, Receipt, learn_receipt
from pytest_envfidelity.simulator.writes.writer import Writer


@struct
class WriteLearner:
    catalog: Catalog
    history: History
    studio: Studio
    writers: Mapping[EntityType, Writer]
    reads: Mapping[Route, Operation]

    def learn(self, route: Route, acts: list[Act]) -> Write:
        kind, by_effect = acts[0].kind, grouped(acts, lambda act: act.effect)
        if forcing := _only_in(by_effect.get("delete", []), by_effect.get("update", [])):
            hard, soft = (self.learn(route, by_effect[effect]) for effect in ("delete", "update"))
            if isinstance(hard, Delete) and isinstance(soft, Update):
                return replace(hard, softly=soft, forced_by=frozenset(forcing))
        bags = [bag for bag in self.catalog.bags_at.get(route, ()) if bag.kind is kind]
        view = self.studio.view(bags) if bags else None
        read = self.reads.get(Route("GET", route.template))
        listing = read if isinstance(read, ListRead) else None
        common: dict[str, Any] = {
            "route": route,
            "steps": self.catalog.steps.of(route),
            "kind": kind,
            "writer": self.writers[kind],
            "view": view,
            "address": acts[0].address,
            "item": read if isinstance(read, ItemRead) and read.kind is kind and kind.key else None,
            "guarded": all(act.event.request.call.header("if-match") for act in acts),
        }
        shown = {row.event for bag in bags for row in bag.rows}
        singles = [act for act in acts if not _is_batch(act)]
        if 0 < len(singles) < len(acts) and not (view and view.subject.many):
            common["several"] = self._several([act for act in acts if _is_batch(act)], view is not None)
            by_effect |= grouped(singles, lambda act: act.effect)
        with_body = view is None or view.subject.many
        receipts = {effect: self._receipt(same, with_body) for effect, same in by_effect.items()}
        silent = [act for act in acts if act.event not in shown]
        asked_by = next(iter(_only_in([act for act in acts if act.event in shown], silent, only_flags=True)), "")
        brief = [act for act in acts if not asks_for_entity(act.event.request, asked_by)]
        if view and len(brief) < len(acts):
            common["brief"] = self._receipt(brief, True) if brief else NO_CONTENT[acts[0].effect == "create"]
            common["asked_by"] = asked_by
            full = {effect: [act for act in same if act not in brief] or same for effect, same in by_effect.items()}
            receipts = {effect: self._receipt(same, with_body) for effect, same in full.items()}
        if "relink" in receipts:
            lists = (
                listing and listing.view and isinstance(dig(acts[0].event.reply.body, listing.view.subject.at), list)
            )
            return Relink(
                **common,
                receipt=receipts["relink"],
                link=acts[0].link,
                takes_away=acts[0].takes_away and route.method != "DELETE",
                shows=listing if lists else None,
            )
        create = (
            Create(
                **common,
                receipt=receipts["create"],
                existing=receipts.get("existing"),
                constants=variety(by_effect["create"], self.history),
            )
            if "create" in receipts
            else None
        )
        if acts[0].by_query and not listing:
            listing = next(
                (each for each in self.reads.values() if isinstance(each, ListRead) and each.kind is kind), None
            )
        common["listing"] = listing if listing and listing.kind is kind else None
        if "delete" in receipts:
            return Delete(**common, receipt=receipts["delete"])
        if create and "update" not in receipts and (route.method == "POST" or not route.ends_in_value):
            return create
        if create and not route.ends_in_value:
            common |= {"address": by_effect["update"][0].address, "listing": None}
            create = replace(create, address=None)
        update = Update(**common, receipt=receipts.get("update") or receipts["create"], creating=create)
        return replace(update, whole=route.method == "PUT" and self._sends_all(update, by_effect.get("update", [])))

    def _several(self, acts: list[Act], shows_entities: bool) -> tuple[Receipt, Place | None]:
        """The answer to a batch, on a route that also writes single entities."""
        act = acts[0]
        keys = [text(record.get(name)) for record in act.after[:1] for name in act.kind.key[-1:]]
        places = (place for place, value in leaves(act.event.reply.body) if text(value) in keys and 0 in place[:-1])
        return self._receipt(acts, True), next((at[: at.index(0)] for at in places if shows_entities), None)

    def _receipt(self, acts: list[Act], with_body: bool) -> Receipt:
        cases = []
        for act in spread([act for act in acts if act.entities] or acts, 8):
            request = act.event.request
            turn = Turn(request, self.history.at(act.event.epoch), request.call.started or NO_TIME)
            members = self.writers[act.kind].intake.sent_by(request, act.address)
            records = [after or before for before, after in zip(act.before, act.after, strict=True)]
            cases.append((Outcome(turn, act.kind, members, next(iter(act.before), {}), records), act.event.reply))
        return learn_receipt(cases, with_body=with_body)

    @staticmethod
    def _sends_all(update: Update, acts: list[Act]) -> bool:
        births = update.writer.births
        usual = set.intersection(*births) - set(update.kind.key) if births else set()
        sent = (update.writer.intake.members(payload(act.event.request)) for act in acts[:12])
        return bool(usual and acts) and all(usual <= {each.field or each.name for each in members} for members in sent)


def _is_batch(act: Act) -> bool:
    body = act.event.request.body
    return len(act.entities) > 1 or (isinstance(body, list) and not edits_in(body))


def _only_in(these: list[Act], those: list[Act], *, only_flags: bool = False) -> list[str]:
    """The arguments that all of these calls send and none of those."""
    sent = these[0].event.request.arguments if these and those else {}
    return [
        name
        for name, value in sent.items()
        if (not only_flags or value in (True, "true", "1") or name in these[0].event.request.options)
        and all(name in act.event.request.arguments for act in these)
        and not any(name in act.event.request.arguments for act in those)
    ]
