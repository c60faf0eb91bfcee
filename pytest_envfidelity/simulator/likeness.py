"""Whether an answer of ours is the recorded one."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.dialect.messages import Event, Reply
from pytest_envfidelity.simulator.writes.generators import has_token


def alike(made: Json, recorded: Json) -> bool:
    """Equal, but for clocks and tokens, which no model can foresee."""
    if made == recorded:
        return True
    if isinstance(made, dict) and isinstance(recorded, dict):
        return made.keys() == recorded.keys() and all(alike(value, recorded[name]) for name, value in made.items())
    if isinstance(made, list) and isinstance(recorded, list):
        return len(made) == len(recorded) and all(map(alike, made, recorded))
    return type(made) is type(recorded) and bool(
        (instant(made) and instant(recorded)) or (has_token(made) and has_token(recorded))
    )


def reproduces(reply: Reply, event: Event) -> bool:
    recorded = event.reply
    unrecorded = recorded.raw is not None and recorded.raw.kind == "unknown"
    same_body = unrecorded or (
        alike(reply.body, recorded.body) and (reply.raw == recorded.raw or not (reply.raw and recorded.raw))
    )
    return reply.status == recorded.status and same_body
