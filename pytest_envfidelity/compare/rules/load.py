"""Reading the files of --env-rules and --env-accepted."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from pytest_envfidelity.compare.rules.accepted import AcceptedChange
from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.compare.rules.index import Place, root_of
from pytest_envfidelity.compare.rules.kinds import (
    FINGERPRINT,
    Ignore,
    OneOf,
    Only,
    Regex,
    Round,
    Rule,
    Sort,
    Tolerance,
    as_decimal,
    fingerprint,
)
from pytest_envfidelity.compare.rules.paths import RulePath, parse_path
from pytest_envfidelity.compare.rules.patterns import Substitution
from pytest_envfidelity.core import files, jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.schemas import check_document
from pytest_envfidelity.core.text import cut, printable

FORMATS = {"rules": 2, "accepted": 1}
"""Rules of format 1 mean the same in format 2, which only adds members."""

_MAX_BYTES = 16 << 20
_OPTIONS = {"rules": "--env-rules", "accepted": "--env-accepted"}
_OWNERS = {
    **dict.fromkeys(("pattern", "replace", "drift"), "regex"),
    "values": "one_of",
    "by": "sort",
    **dict.fromkeys(("digits", "mode"), "round"),
    **dict.fromkeys(("abs", "rel", "min", "max", "whole"), "tolerance"),
}
_PATH_EXAMPLES = "Write it like body.items[].id, /items/0/id or $.items[*].id."


def load_leniency(rules: Path | None, accepted: Path | None) -> Allowances:
    """Read and check both files. Either may be absent."""
    digests: dict[str, str] = {}

    def read(kind: str, path: Path) -> Json:
        document = files.read_edited_json(path, _MAX_BYTES)
        digests[kind] = "sha256:" + hashlib.sha256(jsonvalue.dumps(document, sort_keys=True)).hexdigest()
        return document

    noise = rules_in(read("rules", rules), rules) if rules else []
    return Allowances(noise, accepted_in(read("accepted", accepted), accepted) if accepted else [], digests)


def rules_in(document: Json, source: Path) -> list[Rule]:
    """The rules of a parsed file."""
    return [_rule(each) for entry in _entries(document, "rules", source) for each in entry.by_path()]


def accepted_in(document: Json, source: Path) -> list[AcceptedChange]:
    """The accepted changes of a parsed file."""
    return [_accepted_change(entry) for entry in _entries(document, "accepted", source)]


@dataclass(frozen=True)
class _Entry:
    """One entry that fits its schema."""

    members: dict[str, Json]
    name: str
    source: Path

    def error(self, cause: str, remedy: str) -> InputError:
        return InputError(self.source, f"{self.name}: {cause}", remedy)

    def path(self, text: str) -> RulePath:
        try:
            return parse_path(text)
        except ValueError as error:
            raise self.error(f"the path {cut(text, 80)!r} does not parse: {error}", _PATH_EXAMPLES) from None

    def by_path(self) -> list[_Entry]:
        """One for each of several paths, so that a path that matches nothing is reported by its name."""
        if isinstance(paths := self.members["path"], str):
            return [self]
        if self.members["rule"] != "only":
            raise self.error("'path' is a list, which is for the rule 'only'", "Write one rule for each path.")
        return [replace(self, members=self.members | {"path": path}, name=_named(self.name, path)) for path in paths]

    def texts(self, key: str) -> tuple[str, ...]:
        given = self.members.get(key, ())
        return (given,) if isinstance(given, str) else tuple(given)

    def amount(self, key: str) -> Decimal:
        amount = as_decimal(self.members.get(key, 0))
        if amount is None or amount < 0:
            raise self.error(f"{key!r} is not a number of 0 or more", 'Write it like "0.005".')
        return amount

    def bound(self, key: str, default: str) -> Decimal:
        bound = as_decimal(self.members[key]) if key in self.members else Decimal(default)
        if bound is None:
            raise self.error(f"{key!r} is not a number", 'Write it like "-2.5".')
        return bound


def _entries(document: Json, kind: str, source: Path) -> list[_Entry]:
    if isinstance(document, dict):
        _check_kind_of_file(document, kind, source)

    def name(index: int) -> str:
        members = document[kind][index]
        path = members.get("path") if isinstance(members, dict) else None
        return _named(f"{kind}[{index}]", path)

    def locate(keys: Sequence[str | int]) -> str:
        if len(keys) < 2:
            return "".join(map(str, keys))
        return name(int(keys[1])) + (f", {keys[2]!r}" if len(keys) > 2 else "")

    check_document(document, kind, source, locate)
    return [_Entry(members, name(index), source) for index, members in enumerate(document[kind])]


def _named(entry: str, path: Json) -> str:
    return f"{entry} ({printable(cut(path, 200))})" if isinstance(path, str) and path else entry


def _check_kind_of_file(document: dict[str, Json], kind: str, source: Path) -> None:
    for other, option in _OPTIONS.items():
        if other != kind and other in document:
            cause = f"{other!r} does not belong in the file of {_OPTIONS[kind]}"
            raise InputError(source, cause, f"Keep noise and intended changes apart, and give {other!r} to {option}.")
    version = document.get(f"{kind}_format")
    if type(version) is int and version > FORMATS[kind]:
        raise InputError(source, f"format {version} comes from a later release", "Upgrade pytest-envfidelity.")


def _rule(entry: _Entry) -> Rule:
    members, kind = entry.members, entry.members["rule"]
    for key in members:
        if _OWNERS.get(key, kind) != kind:
            raise entry.error(f"{key!r} belongs to the rule {_OWNERS[key]!r}", f"Remove it from this {kind!r} rule.")
    if "tool" in members and "table" in members:
        raise entry.error("'tool' is for answers and 'table' for database rows", "Write one rule for each.")
    if "except" in members and kind in ("ignore", "round", "only"):
        raise entry.error(f"the rule {kind!r} takes no 'except'", "Remove it, or narrow the path.")
    shared: dict[str, Any] = {
        "label": f"{entry.name}: {kind}",
        "path": entry.path(members["path"]),
        "tools": frozenset(entry.texts("tool")),
        "table": members.get("table"),
        "ids": members.get("ids"),
        "excepted": frozenset(
            each if isinstance(each, str) and each.startswith(FINGERPRINT) else fingerprint(each)
            for each in members.get("except", ())
        ),
    }
    match kind:
        case "regex":
            replacement = members.get("replace", "<matched>")
            substitution = Substitution(members["pattern"], replacement, entry.source, entry.name)
            return Regex(
                **shared, substitution=substitution, drift=entry.amount("drift") if "drift" in members else None
            )
        case "only":
            if "table" in members:
                raise entry.error("the rule 'only' is for answers", "Remove 'table', and ignore the other columns.")
            if shared["path"].part == "status":
                raise entry.error("the status is always compared", "Leave it out. A body's member is body.status.")
            return Only(**shared)
        case "one_of":
            return OneOf(**shared, fingerprints=frozenset(map(fingerprint, members["values"])))
        case "sort":
            return Sort(**shared, by=tuple(_sort_key(entry, text) for text in entry.texts("by")))
        case "round":
            return Round(**shared, digits=int(members["digits"]), mode=members.get("mode", "half_even"))
        case "tolerance":
            return Tolerance(
                **shared,
                absolute=entry.amount("abs"),
                relative=entry.amount("rel"),
                least=entry.bound("min", "-Infinity"),
                most=entry.bound("max", "Infinity"),
                whole=members.get("whole", False),
            )
    return Ignore(**shared)


def _sort_key(entry: _Entry, text: str) -> Place[None]:
    """A key's path starts at the item, where `body` and `status` are members like any other."""
    return root_of([(entry.path(text if text.startswith(("/", "$", "[")) else f"$.{text}").selectors, None)])


def _accepted_change(entry: _Entry) -> AcceptedChange:
    return AcceptedChange(
        label=entry.name,
        path=entry.path(entry.members["path"]),
        cases=entry.texts("cases"),
        tools=frozenset(entry.texts("tool")),
        category=entry.members.get("category"),
        values={key: entry.members[key] for key in ("from", "to") if key in entry.members},
        types=entry.texts("type"),
    )
