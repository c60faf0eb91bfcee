"""Learning rules for noise from probes and their twins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.compare.options import CompareOptions, Judged
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.compare.rules.load import FORMATS, rules_in
from pytest_envfidelity.compare.rules.proposals import Proposer
from pytest_envfidelity.compare.rules.sightings import Sighting, Witness
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.environment import Environment
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.redaction.redactor import Redactor

_ROUNDS = (
    Proposer.sort_rules,
    Proposer.token_rules,
    Proposer.number_rules,
    Proposer.tolerance_rules,
    Proposer.choice_rules,
)


def learn_rules(
    probes: Sequence[Recording],
    environment: Environment,
    manifest: Manifest | None,
    options: CompareOptions,
    redactor: Redactor | None = None,
) -> Json:
    """A rules file for what differs between the probes and `environment`, which must be the application itself.

    Each round works on what the rules before it leave over, so values are listed only where nothing else helps.
    No rule is made from what `redactor` takes for a secret.
    """
    rules: list[Json] = []
    redactor = redactor or Redactor()
    # A twin's timing fits into its call. That of a stand-in, which answers at once, will not.
    options = replace(options, timings=False)

    def look(chosen: CompareOptions) -> tuple[list[Sighting], list[Judged]]:
        allowances = allowances_of({"rules": rules})
        witnesses = [Witness(allowances, probe.origin) for probe in probes]
        for probe, witness in zip(probes, witnesses, strict=True):
            run_probe(probe, environment, manifest, replace(chosen, leniency=witness))
        sightings = [sighting for witness in witnesses for sighting in witness.sightings]
        return sightings, [step for witness in witnesses for step in witness.steps.values()]

    sightings, steps = look(replace(options, ids="inferred"))
    stubborn = {each.place for each in sightings}
    # `named` takes a shuffled list without a natural key for changed values; `inferred` knows better.
    rules += Proposer(steps, (), redactor).sort_rules(sightings)
    sightings, steps = look(options)
    for propose in _ROUNDS:
        proposer = Proposer(steps, {each for each in sightings if each.place not in stubborn}, redactor)
        if proposed := list(propose(proposer, sightings)):
            rules += proposed
            sightings, steps = look(options)
    return {"rules_format": FORMATS["rules"], "rules": rules}


def allowances_of(document: Json) -> Allowances:
    """Learned rules, ready to apply."""
    return Allowances(rules_in(document, Path("the learned rules")))
