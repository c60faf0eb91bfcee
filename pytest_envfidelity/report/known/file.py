"""The file of known disagreements."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pytest_envfidelity.core import files
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json, dumps_text
from pytest_envfidelity.core.schemas import check_document

FORMAT = 2
LEFT_BY_UPDATES = ("pattern ", "probe ")
"""How the lines start that report what is stale and only a person may delete."""

Entry = dict[str, Json]
"""One item of `steps` or `patterns`, as the file has it, so that members of the user's own survive."""


@dataclass(frozen=True)
class KnownFile:
    steps: tuple[Entry, ...] = ()
    patterns: tuple[Entry, ...] = ()
    schema: str | None = None
    """The `$schema` that the user's editor follows."""


def read_known(path: Path) -> KnownFile:
    document = files.read_edited_json(path)
    if not isinstance(document, dict) or "known_format" not in document:
        raise InputError(
            path,
            "not a file of known disagreements (it has no known_format)",
            "Name another file; --env-update-known makes one that does not exist yet.",
        )
    version = document["known_format"]
    if type(version) is int and version > FORMAT:
        raise InputError(path, f"has format {version}, and this release reads {FORMAT}", "Upgrade pytest-envfidelity.")
    if (
        type(version) is int and version == 1
    ):  # format 2 only adds members to a difference, and one without them fits any value, as it did
        document["known_format"] = FORMAT
    check_document(document, "known", path)
    patterns = tuple(
        map(_from_format_1, document.get("patterns", ())) if version == 1 else document.get("patterns", ())
    )
    return KnownFile(tuple(document.get("steps", ())), patterns, document.get("$schema"))


def _from_format_1(pattern: Entry) -> Entry:
    """Then a missing XML element was a `value` at the root, which such a pattern covered."""
    covered_texts = pattern.get("category") == "value" and pattern.get("pointer", "/**") == "/**"
    return pattern | {"as_text": True} if covered_texts else pattern


def write_known(path: Path, known: KnownFile) -> None:
    """Write it with one line for each difference, so that a review shows just what changed."""
    lines = [f'"$schema": {dumps_text(known.schema)}'] if known.schema else []
    lines += [
        f'"known_format": {FORMAT}',
        f'"patterns": {_block("[]", [_entry(entry) for entry in known.patterns], 1)}',
        f'"steps": {_block("[]", [_entry(entry) for entry in known.steps], 1)}',
    ]
    files.write_atomically(path, _block("{}", lines, 0) + "\n")


def _entry(entry: Entry) -> str:
    members = [
        f"{dumps_text(key)}: {_block('[]', list(map(_flat, value)), 3) if key == 'differences' else dumps_text(value)}"
        for key, value in entry.items()
    ]
    return _block("{}", members, 2)


def _flat(members: Entry) -> str:
    """On one line, but for the parts of a long text."""
    spelled = (
        f"{dumps_text(key)}: {_block('[]', list(map(_flat, value)), 4) if key == 'parts' else dumps_text(value)}"
        for key, value in members.items()
    )
    return "{" + ", ".join(spelled) + "}"


def _block(brackets: str, items: list[str], depth: int) -> str:
    if not items:
        return brackets
    indent = "  " * depth
    return f"{brackets[0]}\n" + ",\n".join(f"{indent}  {item}" for item in items) + f"\n{indent}{brackets[1]}"
