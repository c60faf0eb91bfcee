"""The envelope around every Evidence payload, and the id that seals it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.recording.members import member
from pytest_envfidelity.recording.rea.canonical import canonical_json, pieces

_SEALED_MEMBERS = (
    "schema_version",
    "provider",
    "analysis_profile",
    "predicate_type",
    "operation",
    "parameters",
    "raw_result",
    "normalized_result",
    "confidence",
    "authority",
    "environment",
    "limitations",
    "relationship_coverage",
    "locations",
    "evidence_links",
)
_SEALED_OF_SUBJECT = ("digest", "format", "architecture")


def is_evidence(document: Json) -> bool:
    return isinstance(document, dict) and "evidence_id" in document


def evidence_id_of(document: dict[str, Json], spell: Callable[[Json], bytes] = canonical_json) -> str:
    """The id that the content calls for, in either generation of the format."""
    sealed = {name: document[name] for name in _SEALED_MEMBERS if name in document}
    subject = document.get("subject")
    if "evidence_format" in document:
        subject = member(subject, "identity")
    elif isinstance(subject, dict):
        subject = {name: subject[name] for name in _SEALED_OF_SUBJECT if name in subject}
    digest = hashlib.sha256()
    for piece in pieces({**sealed, "subject": subject}, spell):
        digest.update(piece)
    return "ev_" + digest.hexdigest()


def checked_id(document: dict[str, Json], source: Path) -> str:
    """The Evidence's id, once it is known to fit the content."""
    if document.get("evidence_format", 2) != 2:
        cause = f"Evidence format {cut(repr(document['evidence_format']), 20)} is not known to this release"
        raise InputError(source, cause, "Upgrade pytest-envfidelity, or use the HAR file itself.")
    sealings = [document]
    if document.get("relationship_coverage", ()) is None:  # REA 6.5 writes this null, and leaves it out of the id
        sealings.append({name: value for name, value in document.items() if name != "relationship_coverage"})
    # Sorted JSON is ten times quicker to make, and is canonical but for rare numbers and names.
    spellings: list[Callable[[Json], bytes]] = [partial(jsonvalue.dumps, sort_keys=True), canonical_json]
    try:
        for spell, sealed in product(spellings, sealings):
            if (evidence_id := evidence_id_of(sealed, spell)) == document["evidence_id"]:
                return evidence_id
    except (ValueError, OverflowError):
        raise damaged(source, "it holds a number that REA does not write") from None
    cause = "the evidence_id does not match the content, so the file was changed after REA wrote it"
    raise InputError(source, cause, "Restore it or make it again with REA. To edit a recording, use its HAR file.")


def damaged(source: Path, fault: str) -> InputError:
    return InputError(source, f"the Evidence is damaged: {fault}", "Make it again with REA.")
