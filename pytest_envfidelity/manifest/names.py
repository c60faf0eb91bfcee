"""Names for tools, as REA builds them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import Operation, operation_of
from pytest_envfidelity.core.words import words_of
from pytest_envfidelity.manifest.formats import ANY_VALUE, FORMAT_NAMES, format_of
from pytest_envfidelity.manifest.model import Param
from pytest_envfidelity.manifest.templates.pieces import looks_made_up, piece_of
from pytest_envfidelity.redaction.judging import looks_random
from pytest_envfidelity.redaction.names import is_secret_name

_LONGEST = 60
_SILENT = re.compile(r"|api|apis|namespaces|default|v[0-9].*", re.DOTALL)
_NOT_ALLOWED = re.compile(r"[^a-z0-9]+")


class UniqueNames:
    """Hands out each name once. A later taker gets `_2`, `_3` and so on."""

    def __init__(self, taken: Iterable[str] = (), longest: int = _LONGEST) -> None:
        self._taken = set(taken)
        self._longest = longest
        self._tries: Counter[str] = Counter()

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def take(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._tries[wish] += 1
            number = f"_{self._tries[wish] + 1}"
            name = wish[: self._longest - len(number)].rstrip("_") + number
        self._taken.add(name)
        return name


def identifier(text: str, fallback: str) -> str:
    """Lower-case ASCII words joined by `_`, which is safe in test ids and as an MCP name."""
    return _NOT_ALLOWED.sub("_", text.lower()).strip("_")[:_LONGEST].rstrip("_") or fallback


def manifest_name(origin: str) -> str:
    return _NOT_ALLOWED.sub("-", origin.partition("://")[2].lower()).strip("-")


def tool_name(method: str, segments: Sequence[str | Param], operation: Operation | None) -> str:
    """`GET /api/v1/folders/{id}/notes` is `get_folders_notes_by_id`."""
    words = [method]
    for segment, following in zip(segments, [*segments[1:], ""], strict=True):
        if isinstance(segment, Param):
            words += [segment.prefix, segment.suffix.partition(".")[0]]
        elif not _SILENT.fullmatch(segment) and not (segment == "uid" and isinstance(following, Param)):
            words.append(_without_credentials(segment).partition(".")[0])
    if operation:
        words += words_of(operation.short_name)
    if names := [segment.name for segment in segments if isinstance(segment, Param)]:
        words += ["by", *names]
    return identifier("_".join(words), "tool")


def _without_credentials(segment: str) -> str:
    """Some servers keep the session in the path: `cart;jsessionid=...`."""
    name, *parameters = segment.split(";")
    return ";".join([name, *(item for item in parameters if not is_secret_name(item.partition("=")[0]))])


def fallback_name(call: Call) -> str:
    """A name for a call that no tool matches. It leaves out what looks like an id, so that it outlasts a recording."""
    names = UniqueNames()
    segments: list[str | Param] = []
    for index, segment in enumerate(call.segments):
        piece = piece_of(segment)
        if looks_made_up(piece.value) or piece.is_keyed or looks_random(piece.value, 16):
            name = names.take(FORMAT_NAMES.get(format_of(piece.value) or "", "uid"))
            segments.append(Param(index, name, ANY_VALUE, piece.prefix, piece.suffix))
        else:
            segments.append(segment)
    return tool_name(call.method, segments, operation_of(call))
