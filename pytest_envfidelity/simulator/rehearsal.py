"""Plays the capture against the model. What comes out right is confirmed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.simulator.dialect.messages import Event, Route
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.engine import perform
from pytest_envfidelity.simulator.likeness import reproduces
from pytest_envfidelity.simulator.model import Model, Verdict
from pytest_envfidelity.simulator.operations.recorded import Recorded
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.trust import Trust
from pytest_envfidelity.simulator.values import grouped, spread

_READS_PER_ROUTE = 8
_WRITES_PER_ROUTE = 3
_READS_PER_WRITE = 3


@struct
class Rehearsal:
    model: Model
    timeline: Timeline
    history: History
    acts: Mapping[Event, Act]
    _rebuilt: dict[Event, bool] = field(default_factory=dict)

    def play(self, event: Event, store: Store) -> tuple[bool, Store]:
        """Whether the model answers as recorded, and the store afterwards. Generated values are the recorded ones."""
        operation, act = self.model.operations[event.route], self.acts.get(event)
        turn = Turn(event.request, store.fork(), event.request.call.started or self.model.clock)
        turn.given = act.after[0] if act and len(act.after) == 1 else {}
        try:
            reply = perform(self.model, operation, turn)
        except Refused:
            return False, store
        return reproduces(reply, event), store if reply.failed else turn.store

    def whole(self) -> list[tuple[Event, bool]]:
        """Each event in turn, from the starting state, with all writes applied."""
        store, results = Store(self.model.start), []
        for event in self.timeline.events:
            is_right, store = self.play(event, store)
            results.append((event, is_right))
        return results

    def judged(self) -> Model:
        """Each route is judged on the state that the capture shows at the time, so no fault counts twice."""
        reads = grouped((event for event in self.timeline.events if event.route in self.model.reads), lambda e: e.epoch)
        verdicts = {}
        for route, events in self.timeline.successes.items():
            operation = self.model.operations[route]
            if isinstance(operation, Recorded):
                verdicts[route] = Verdict(False, operation.reason)
            elif operation.writes:
                verdicts[route] = self._judge_write(spread(events, _WRITES_PER_ROUTE), reads)
            else:
                verdicts[route] = self._judge_read(spread(events, _READS_PER_ROUTE))
        return replace(self.model, verdicts=verdicts, trust=self._trust(verdicts))

    def _trust(self, verdicts: Mapping[Route, Verdict]) -> Trust:
        missed = [self.model.operations[route] for route, verdict in verdicts.items() if verdict.ordinal is not None]
        return Trust(
            missed=frozenset(each.route for each in missed),
            mysterious=frozenset(event.route for event in self.model.unexplained.events),
            misread=frozenset(each.kind for each in missed if each.kind and not each.writes),
            miswritten=frozenset(each.kind for each in missed if each.kind and each.writes),
        )

    def _is_rebuilt(self, read: Event) -> bool:
        if read not in self._rebuilt:
            self._rebuilt[read] = self.play(read, self.history.at(read.epoch))[0]
        return self._rebuilt[read]

    def _judge_read(self, events: Sequence[Event]) -> Verdict:
        wrong = [event for event in events if not self._is_rebuilt(event)]
        if len(wrong) * 4 > len(events):
            return Verdict(False, "the state does not rebuild its recorded answers", wrong[0].ordinal)
        return Verdict(True, ordinal=wrong[0].ordinal if wrong else None)

    def _judge_write(self, events: Sequence[Event], reads: Mapping[int, list[Event]]) -> Verdict:
        """A side effect on another type that we miss, or one odd answer among right ones, costs only the label."""
        confirmed, differing, side_effects = False, [], []
        for event in events:
            before = self.history.at(event.epoch)
            is_right, after = self.play(event, before)
            if not is_right:
                differing.append(event.ordinal)
                continue
            for read in self._witnesses(event, after, reads):
                if self.play(read, after)[0]:
                    confirmed = confirmed or not self._shows_no_change(read, before, after)
                elif self._is_rebuilt(read):
                    if self.model.operations[read.route].kind is self.model.operations[event.route].kind:
                        return Verdict(False, "a later read contradicts the modelled effect", read.ordinal)
                    side_effects.append(read.ordinal)
        if len(differing) * 2 > len(events) or (differing and not confirmed):
            return Verdict(False, "the model's answer differs from the recorded one", differing[0])
        if side_effects and not confirmed:
            return Verdict(False, "a later read contradicts the modelled effect", side_effects[0])
        flaw = min((*differing, *side_effects), default=None)
        return Verdict(True, ordinal=flaw) if confirmed else Verdict(False, "no later read shows its effect")

    def _witnesses(self, event: Event, after: Store, reads: Mapping[int, list[Event]]) -> list[Event]:
        """The next reads of what the write touched, up to the next write to the same type."""
        found: list[Event] = []
        for epoch in range(event.epoch + 1, event.epoch + 4):
            found += [
                read for read in reads.get(epoch, ())[:20] if self.model.operations[read.route].kind in after.touched
            ]
            following = self.timeline.writes[epoch : epoch + 1]
            if found or not following or self.model.operations[following[0].route].kind in after.touched:
                break
        return found[:_READS_PER_WRITE]

    def _shows_no_change(self, read: Event, before: Store, after: Store) -> bool:
        return self.play(read, before)[0]
