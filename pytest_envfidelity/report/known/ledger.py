"""The known disagreements of one run: which entry belongs to which step, what it excuses, and the updated file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal, TypeAlias

from pytest_envfidelity.compare.results import Step
from pytest_envfidelity.core.names import portable
from pytest_envfidelity.report.known.anchors import Anchor, Place, pair_places, places_of, without_secrets
from pytest_envfidelity.report.known.file import Entry, KnownFile
from pytest_envfidelity.report.known.marks import Mark, change, is_blind, matched, place_of
from pytest_envfidelity.report.known.observed import Observed
from pytest_envfidelity.report.known.patterns import covers

DATABASE = "database"
NOTES = ("reason", "link", "expires")

Slot: TypeAlias = tuple[int, int]
"""A probe's index and a step's position. The position after the last step is the probe's database check."""

_WRITTEN = {"probe", "tool", "request", "live_status", "env_status", "differences", "anchor"}


@dataclass(frozen=True)
class Verdict:
    state: Literal["known", "changed", "fixed", "expired"]
    notes: Entry
    """The user's reason, link and expiry date."""
    changes: tuple[str, ...] = ()
    """For `changed`: what is new, and what is gone."""


class Ledger:
    def __init__(
        self, known: KnownFile, probes: Sequence[tuple[Path, Sequence[Step]]], *, database: bool, today: date
    ) -> None:
        self._known, self._today = known, today
        self._folders = {path.parent for path, _ in probes}
        self._paths = [PurePath(portable(str(path.absolute()))) for path, _ in probes]
        self._endings = [[path.parts[start:] for start in range(len(path.parts))] for path in self._paths]
        """The ends of each probe's path, longest first."""
        self._sharing = Counter(ending for endings in self._endings for ending in endings)
        self._names = [[*(step.name for step in steps), *[DATABASE] * database] for _, steps in probes]
        self._places = [[*places_of(steps), *[Place(DATABASE, None)] * database] for _, steps in probes]
        self._numbers = self._entries_by_probe(database)
        self._entry_at: dict[Slot, int] = {}
        for probe, numbers in enumerate(self._numbers):
            wanted = [_place_of(known.steps[number]) for number in numbers]
            for position, index in pair_places(wanted, self._places[probe]).items():
                self._entry_at[probe, position] = numbers[index]

    def _entries_by_probe(self, database: bool) -> list[list[int]]:
        """An entry names its probe by the end of its path, so that the probes can move. The longest match wins."""
        by_name: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, entry in enumerate(self._known.steps):
            if database or entry["request"] != DATABASE:
                by_name[_parts(entry["probe"])].append(number)
        return [next((by_name[ending] for ending in endings if ending in by_name), []) for endings in self._endings]

    def verdict(self, slot: Slot, observed: Observed) -> Verdict | None:
        """What the file says of this result. None if it says nothing, and the result stands as it is."""
        return self._verdict(slot, self._entry(slot), observed)

    def verdict_once_updated(self, slot: Slot, observed: Observed) -> Verdict | None:
        """What the file will say when this run has rewritten it."""
        return self._verdict(slot, self._rewritten(slot, observed), observed)

    def _verdict(self, slot: Slot, entry: Entry | None, observed: Observed) -> Verdict | None:
        if entry is not None and not observed["differences"]:
            return Verdict("fixed", _notes(entry))
        if not any(observed["failing"]) or (entry is None and self._needs_entry(slot, observed)):
            return None
        if entry is not None and (changes := self._changes(slot, entry, observed)):
            return Verdict("changed", _notes(entry), changes)
        excusing = [*filter(None, [entry]), *self._patterns(slot, observed["differences"])]
        expired = next((item for item in excusing if self._has_expired(item)), None)
        return Verdict("expired", _notes(expired)) if expired else Verdict("known", _notes(*excusing))

    def stale(self, tested: Mapping[Slot, Observed], *, updating: bool) -> list[str]:
        """Entries whose step or probe is gone, and, after a full run, patterns that matched nothing."""
        paired = set(self._entry_at.values())
        kept = [
            numbers for probe, numbers in enumerate(self._numbers) if not (updating and self._is_whole(probe, tested))
        ]
        gone = sorted({number for numbers in kept for number in numbers} - paired)
        lines = [f"{self._known.steps[number]['probe']}: {self._known.steps[number]['request']}" for number in gone]
        lines += [f"probe {name}, which is not beside the others" for name in self._missing_probes()]
        if len(tested) == sum(map(len, self._places)):
            used = {
                id(pattern) for slot, seen in tested.items() for pattern in self._patterns(slot, seen["differences"])
            }
            lines += [
                "pattern "
                + ", ".join(f"{key} {value}" for key, value in pattern.items() if key not in (*NOTES, "as_text"))
                for pattern in self._known.patterns
                if id(pattern) not in used and any(_names_probe(pattern, path) for path in self._paths)
            ]
        return lines

    def _missing_probes(self) -> list[str]:
        """A probe that lies beside those of this run is only left to another run."""
        beside = {(portable(path.name),) for folder in self._folders for path in folder.glob("*")}
        return sorted({entry["probe"] for entry in self._known.steps if _parts(entry["probe"])[-1:] not in beside})

    def updated(self, tested: Mapping[Slot, Observed]) -> KnownFile:
        """The file as this run found things. What the run did not test stays."""
        ours = {number for numbers in self._numbers for number in numbers}
        paired = set(self._entry_at.values())
        entries = [entry for number, entry in enumerate(self._known.steps) if number not in ours]
        for probe, places in enumerate(self._places):
            slots = [(probe, position) for position in range(len(places))]
            entries += filter(None, (self._rewritten(slot, tested.get(slot)) for slot in slots))
            if not self._is_whole(probe, tested):
                entries += [self._known.steps[number] for number in self._numbers[probe] if number not in paired]
        return replace(self._known, steps=tuple(sorted(entries, key=_sort_key)))

    def _is_whole(self, probe: int, tested: Mapping[Slot, Observed]) -> bool:
        return all((probe, position) in tested for position in range(len(self._places[probe])))

    def _rewritten(self, slot: Slot, observed: Observed | None) -> Entry | None:
        old = self._entry(slot)
        if observed is None:
            return old
        marks = self._uncovered(slot, observed["differences"])
        own = {key: value for key, value in (old or {}).items() if key not in _WRITTEN}
        still_holds = old is not None and (marks or (own and observed["differences"]))
        if not (still_holds or self._needs_entry(slot, observed)):
            return None
        if old is not None:  # a fault that is the same keeps its words, so that an update changes nothing
            for known, found in self._matched(slot, old, observed):
                if known and found and not (is_blind(known) or change(known, found)):
                    marks[marks.index(found)] = known | {"pointer": found["pointer"]}
        probe, position = slot
        place = self._places[probe][position]
        return {
            "probe": self._probe_name(probe),
            "tool": self._names[probe][position],
            "request": place.request,
            "live_status": observed["live_status"],
            "env_status": observed["env_status"],
            "differences": sorted(marks, key=lambda mark: [*map(str, mark.values())]),
            **own,
            **({"anchor": str(place.anchor)} if place.anchor else {}),
        }

    def _probe_name(self, probe: int) -> str:
        """The shortest end of its path that no other probe shares, and no shorter than the file has it."""
        endings, numbers = self._endings[probe], self._numbers[probe]
        length = len(_parts(self._known.steps[numbers[0]]["probe"])) if numbers else 1
        return "/".join(next((end for end in endings[-length::-1] if self._sharing[end] == 1), endings[0]))

    def _entry(self, slot: Slot) -> Entry | None:
        return self._known.steps[self._entry_at[slot]] if slot in self._entry_at else None

    def _patterns(self, slot: Slot, marks: list[Mark]) -> list[Entry]:
        probe, position = slot
        return [
            pattern
            for pattern in self._known.patterns
            if _names_probe(pattern, self._paths[probe])
            and any(covers(pattern, self._names[probe][position], mark) for mark in marks)
        ]

    def _uncovered(self, slot: Slot, marks: list[Mark]) -> list[Mark]:
        return [mark for mark in marks if not self._patterns(slot, [mark])]

    def _needs_entry(self, slot: Slot, observed: Observed) -> bool:
        failing = [mark for mark, fails in zip(observed["differences"], observed["failing"], strict=True) if fails]
        return bool(self._uncovered(slot, failing))

    def _changes(self, slot: Slot, entry: Entry, observed: Observed) -> tuple[str, ...]:
        statuses = (
            ("application", "live_status", observed["live_status"]),
            ("environment", "env_status", observed["env_status"]),
        )
        changes = [
            f"the {side}'s status was {entry[key]}, now {now}"
            for side, key, now in statuses
            if entry.get(key, now) != now
        ]
        for known, found in self._matched(slot, entry, observed):
            if known is None or found is None:
                changes.append(f"{'gone' if known else 'new'}: {place_of(known or found or {})}")
            elif how := change(known, found):
                changes.append(f"{place_of(found)}: {how}")
        return tuple(dict.fromkeys(changes))

    def _matched(self, slot: Slot, entry: Entry, observed: Observed) -> list[tuple[Mark | None, Mark | None]]:
        then, now = _place_of(entry).anchor, self._places[slot[0]][slot[1]].anchor
        reordered = then is not None and now is not None and then.answer == now.answer and then.order != now.order
        known, found = (self._uncovered(slot, marks) for marks in (entry["differences"], observed["differences"]))
        return matched(known, found, reordered=reordered)

    def blind_entries(self, tested: Mapping[Slot, Observed]) -> int:
        """How many entries of this run let any value through where an update would record it."""
        return sum(
            any(
                known and found and is_blind(known) and not is_blind(found)
                for known, found in self._matched(slot, entry, observed)
            )
            for slot, observed in tested.items()
            if (entry := self._entry(slot))
        )

    def _has_expired(self, entry: Entry) -> bool:
        return "expires" in entry and date.fromisoformat(entry["expires"]) < self._today


def _parts(probe: str) -> tuple[str, ...]:
    return PurePosixPath(portable(probe).replace("\\", "/")).parts


def _names_probe(pattern: Entry, path: PurePath) -> bool:
    wanted = portable(pattern.get("probe", "*"))
    return path.name == wanted or fnmatchcase(path.as_posix(), f"*/{wanted}")


def _place_of(entry: Entry) -> Place:
    return Place(without_secrets(entry["request"]), Anchor(*entry["anchor"].split(".")) if "anchor" in entry else None)


def _notes(*entries: Entry) -> Entry:
    """The notes of the first entry that has any."""
    return next(filter(None, ({key: entry[key] for key in NOTES if key in entry} for entry in entries)), {})


def _sort_key(entry: Entry) -> tuple[str, ...]:
    return entry["probe"], entry.get("tool", ""), entry["request"], entry.get("anchor", "")
