"""An application's way of speaking: the protocol of each call, and the habits that its capture shows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pytest_envfidelity.core.messages import Answer, Call, Facts
from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.habits.anonymous import learn_anonymous
from pytest_envfidelity.simulator.dialect.habits.base import Habit
from pytest_envfidelity.simulator.dialect.habits.boxes import learn_boxes
from pytest_envfidelity.simulator.dialect.habits.columns import learn_columns
from pytest_envfidelity.simulator.dialect.habits.forms import learn_forms
from pytest_envfidelity.simulator.dialect.habits.frames import learn_frames
from pytest_envfidelity.simulator.dialect.habits.keys import learn_keys_in_queries, learn_keys_with_colons
from pytest_envfidelity.simulator.dialect.habits.resource_names import learn_resource_names
from pytest_envfidelity.simulator.dialect.habits.slashes import learn_slashed_keys
from pytest_envfidelity.simulator.dialect.habits.tenants import learn_tenant
from pytest_envfidelity.simulator.dialect.habits.verdicts import learn_verdicts
from pytest_envfidelity.simulator.dialect.http import Http, whole_answer
from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Request
from pytest_envfidelity.simulator.dialect.protocols import open_call
from pytest_envfidelity.simulator.structs import struct

_LEARNERS: tuple[Callable[[Sequence[Event]], Habit | None], ...] = (
    learn_tenant,
    learn_verdicts,
    learn_boxes,
    learn_columns,
    learn_resource_names,
    learn_keys_with_colons,
    learn_slashed_keys,
    learn_keys_in_queries,
    learn_forms,
    learn_anonymous,
    learn_frames,
)


@struct
class Opened:
    """A call's operations in the neutral form, and the way back from their replies to one answer."""

    protocol: Http
    habits: tuple[Habit, ...]
    requests: list[Request]

    def answer(self, replies: Sequence[Reply], facts: Facts) -> Answer:
        for habit in reversed(self.habits):
            replies = list(map(habit.spoken, self.requests, replies))
        return whole_answer(self.protocol.joined(replies), facts)


@struct
class Dialect:
    habits: tuple[Habit, ...] = ()

    def open(self, call: Call) -> Opened:
        protocol = open_call(call)
        requests = protocol.requests
        for habit in self.habits:
            requests = list(map(habit.request, requests))
        return Opened(protocol, self.habits, requests)


def learn_dialect(events: Sequence[Event]) -> Dialect:
    """Also puts the events into the neutral form."""
    habits = []
    for learner in _LEARNERS:
        with contained(learner.__name__):
            if habit := learner(events):
                requests = [habit.request(event.request) for event in events]
                replies = [habit.neutral(each, event.reply) for each, event in zip(requests, events, strict=True)]
                for event, request, reply in zip(events, requests, replies, strict=True):
                    event.request, event.reply = request, reply
                habits.append(habit)
    return Dialect(tuple(habits))
