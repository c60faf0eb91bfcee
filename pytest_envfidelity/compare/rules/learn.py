"""Learning rules for noise from probes and their twins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.compare.rules.load import FORMAT, rules_in
from pytest_envfidelity.compare.rules.proposals import Proposer
from pytest_envfidelity.compare.rules.sightings import Sighting, Witness
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording

_ROUNDS = (
    Proposer.sort_rules,
    Proposer.token_rules,
    Proposer.number_rules,
    Proposer.tolerance_rules,
    Proposer.blunt_rules,
)


def learn_rules(
    probes: Sequence[Recording], environment: Environment, manifest: Manifest | None, options: CompareOptions
) -> Json:
    """A rules file for what differs between the probes and `environment`, which must be the application itself.

    Each round works on what the rules before it leave over, so a blunt rule comes only where no narrow one helps.
    """
    rules: list[Json] = []

    def look(chosen: CompareOptions) -> list[Sighting]:
        allowances, sightings = allowances_of({"rules": rules}), []
        for probe in probes:
            witness = Witness(allowances, probe.origin)
            run_probe(probe, environment, manifest, replace(chosen, leniency=witness))
            sightings += witness.sightings
        return sightings

    inferred = look(replace(options, ids="inferred"))
    stubborn = {each.place for each in inferred}
    # `named` takes a shuffled list without a natural key for changed values; `inferred` knows better.
    rules += Proposer(named_only=()).sort_rules(inferred)
    sightings = look(options)
    for propose in _ROUNDS:
        if proposed := list(propose(Proposer({each for each in sightings if each.place not in stubborn}), sightings)):
            rules += proposed
            sightings = look(options)
    return {"rules_format": FORMAT, "rules": rules}


def allowances_of(document: Json) -> Allowances:
    """Learned rules, ready to apply."""
    return Allowances(rules_in(document, Path("the learned rules")))
