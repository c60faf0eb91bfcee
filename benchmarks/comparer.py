"""False alarms and misses of the comparer, on probes and their twins.

    python benchmarks/comparer.py CORPUS [MORE_APPLICATIONS ...]

Each folder holds applications with `probes/` and `twins/`, and gets its own table.
"""

from __future__ import annotations

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path

from twins.applications import Application, Share, applications_in, share
from twins.faults import FIRST_SIGHT, Fault, FaultyTwin, possible_faults
from twins.rewrites import REWRITES, rewritten

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import StepResult
from pytest_envfidelity.compare.rules.learn import allowances_of, learn_rules
from pytest_envfidelity.core import pointer
from pytest_envfidelity.recording.model import Recording

NAMED, INFERRED = CompareOptions(ids="named"), CompareOptions(ids="inferred")
IGNORING_ORDER, WITH_RULES = attrgetter("equal_ignoring_order"), attrgetter("equal_with_rules")


@dataclass
class Detection:
    reported: defaultdict[str, Share] = field(default_factory=lambda: defaultdict(Share))
    blamed: Share = field(default_factory=Share)
    misses: list[str] = field(default_factory=list)

    @property
    def total(self) -> Share:
        return total(found for kind, found in self.reported.items() if kind != FIRST_SIGHT)


def total(shares: Iterable[Share]) -> Share:
    return sum(shares, Share())


def with_rules(application: Application, probes: Sequence[Recording], options: CompareOptions) -> CompareOptions:
    """`options` with the rules that `learn-rules` writes for these probes under the default reading."""
    return replace(options, leniency=allowances_of(learn_rules(probes, application.twins, application.manifest, NAMED)))


def held_out_agreement(application: Application) -> Share:
    """Each probe under the rules that the other probes teach."""
    results: list[StepResult] = []
    for probe in application.probes:
        others = [other for other in application.probes if other is not probe]
        results += application.run(probe, with_rules(application, others, NAMED))
    return share(results, WITH_RULES)


def drawn_faults(application: Application, count: int, seed: int) -> list[tuple[Recording, Fault]]:
    """About as many of each kind."""
    chance = random.Random(f"{seed} {application.folder.name}")
    by_kind: defaultdict[str, list[tuple[Recording, Fault]]] = defaultdict(list)
    for probe in application.probes:
        for fault in possible_faults(application.run(probe, INFERRED), chance):
            by_kind[fault.kind].append((probe, fault))
    each = -(-count // max(1, len(by_kind) - 1))
    return [drawn for faults in by_kind.values() for drawn in chance.sample(faults, min(each, len(faults)))]


def detect(
    application: Application, faults: Sequence[tuple[Recording, Fault]], options: CompareOptions, found: Detection
) -> None:
    """Plants each fault in a run of its own. It counts as reported only at its own step."""
    clean = {probe.path: application.run(probe, options) for probe in application.probes}
    for probe, fault in faults:
        before = clean[probe.path]
        if before[fault.position].remaining:
            continue
        calls_before = sum(result.call is not None for result in before[: fault.position])
        after = application.run(probe, options, FaultyTwin(application.twins, fault, calls_before))
        reported = bool(after[fault.position].remaining)
        found.reported[fault.kind] += Share(reported, 1)
        if fault.kind == FIRST_SIGHT:
            continue
        untouched = [new for old, new in zip(before, after, strict=True) if old.equal_with_rules]
        found.blamed += share(
            [new for new in untouched if new.position != fault.position], lambda new: bool(new.remaining)
        )
        if not reported:
            answer, at = before[fault.position].answer, pointer.join(fault.keys)
            was = pointer.resolve(answer and answer.body.value, at)
            step = f"{application.folder.name}/{probe.path.stem} {fault.position}"
            found.misses.append(f"{step} {fault.kind} {at}: {was!r:.90} -> {fault.value!r:.90}")


def detection(applications: Sequence[Application], count: int, seed: int, *, verbose: bool) -> Detection:
    found = Detection()
    for application in applications:
        detect(application, drawn_faults(application, count, seed), INFERRED, found)
    if verbose:
        print(*(f"    missed: {miss}" for miss in found.misses), sep="\n")
    return found


def row(name: str, *figures: object) -> None:
    print(f"{name:<56}", *(f"{figure!s:<24}" for figure in figures), flush=True)


def agreement_table(applications: Sequence[Application], arguments: argparse.Namespace) -> None:
    row("Agreement ignoring order", "inferred", "named")
    shares = [[each.agreement(options, IGNORING_ORDER) for options in (INFERRED, NAMED)] for each in applications]
    for application, figures in zip(applications, shares, strict=True):
        row(f"  {application.folder.name}", *figures)
    row("  all", *map(total, zip(*shares, strict=True)))


def rewrites_table(applications: Sequence[Application], arguments: argparse.Namespace) -> None:
    row("Rewritten, inferred", "agree ignoring order", "faults reported")
    for name, rewrite in REWRITES.items():
        with tempfile.TemporaryDirectory() as folder:
            changed = [rewritten(application, rewrite, Path(folder)) for application in applications]
            agreeing = total(each.agreement(INFERRED, IGNORING_ORDER) for each in changed)
            found = detection(changed, arguments.faults // 10, arguments.seed, verbose=arguments.verbose)
            row(f"  {name}", agreeing, found.total)


def faults_table(applications: Sequence[Application], arguments: argparse.Namespace) -> None:
    row("Planted faults, inferred", "reported")
    found = detection(applications, arguments.faults, arguments.seed, verbose=arguments.verbose)
    for kind in sorted(found.reported.keys() - {FIRST_SIGHT}):
        row(f"  {kind}", found.reported[kind])
    row("  all", found.total)
    row("  untouched steps blamed", found.blamed)
    row(f"  apart: {FIRST_SIGHT}", found.reported[FIRST_SIGHT])


def rules_table(applications: Sequence[Application], arguments: argparse.Namespace) -> None:
    row("Learned rules")
    row("  named, learned from the other probes: agree", total(map(held_out_agreement, applications)))
    for options in (INFERRED, NAMED):
        found = Detection()
        for application in applications:
            faults = drawn_faults(application, arguments.faults, arguments.seed)
            detect(application, faults, with_rules(application, application.probes, options), found)
        row(f"  {options.ids}, the same faults: reported", found.total)
        if arguments.verbose:
            print(*(f"    missed: {miss}" for miss in found.misses), sep="\n")


TABLES = {"agreement": agreement_table, "rewrites": rewrites_table, "faults": faults_table, "rules": rules_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", action="append", choices=TABLES, help="print only this table; repeatable")
    parser.add_argument("--faults", type=int, default=180, help="how many to plant in each application")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-v", "--verbose", action="store_true", help="list each missed fault")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        applications = applications_in(folder) if folder.is_dir() else []
        if not applications:
            parser.error(f"{folder} holds no application with probes/ and twins/")
        print(f"{folder.name}: {len(applications)} applications")
        for name in arguments.only or TABLES:
            print()
            TABLES[name](applications, arguments)


if __name__ == "__main__":
    main()
