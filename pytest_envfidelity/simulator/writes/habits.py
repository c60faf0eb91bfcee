"""What an application does alike for all its types. A type that shows nothing either way goes with the others."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from pytest_envfidelity.simulator.values import ABSENT
from pytest_envfidelity.simulator.writes.blueprint import Blueprint
from pytest_envfidelity.simulator.writes.serials import Serial
from pytest_envfidelity.simulator.writes.writer import Writer


def share_habits(writers: Collection[Writer]) -> None:
    blueprints = [writer.blueprint for writer in writers]
    _settle_schemas(blueprints)
    _settle_reuse(blueprints)
    _settle_replacing(writers)


def _settle_schemas(blueprints: list[Blueprint]) -> None:
    pooled = [value for blueprint in blueprints for value in blueprint.left_out]
    for blueprint in blueprints:
        shown = blueprint.left_out or pooled
        blueprint.schemaless = bool(shown) and shown.count(ABSENT) > 0.6 * len(shown)
        if blueprint.schemaless:
            blueprint.kind.optional = frozenset(blueprint.writable - {*blueprint.generators, *blueprint.kind.formulas})
            blueprint.guesses = {
                name: value for name, value in blueprint.guesses.items() if name not in blueprint.writable
            }


def _settle_reuse(blueprints: list[Blueprint]) -> None:
    serials = [(each, made) for each in blueprints for made in each.generators.values() if isinstance(made, Serial)]
    reuses = {serial.reuses for _, serial in serials if serial.name in serial.kind.key} - {None} == {True}
    for blueprint, serial in serials:
        if serial.reuses is None:
            blueprint.generators[serial.name] = replace(serial, reuses=reuses or serial.name not in serial.kind.key)


def _settle_replacing(writers: Collection[Writer]) -> None:
    """A PUT replaces the entity, unless most are seen to keep what is not sent."""
    puts = [
        effects
        for writer in writers
        for route, effects in writer.effects.items()
        if route.method == "PUT" and route.ends_in_value
    ]
    shown = [effects.replaces for effects in puts]
    for effects in puts:
        if effects.replaces is None:
            effects.replaces = shown.count(True) >= shown.count(False)
