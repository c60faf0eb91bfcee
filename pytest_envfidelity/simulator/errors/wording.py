"""What a recorded error says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.values import is_key, is_scalar, text, whole_words
from pytest_envfidelity.simulator.words import spellings, stem, words

FRAME_MEMBERS = frozenset(
    {"name", "type", "code", "title", "message", "status", "key", "description", "value", "id", "field", "path"}
)
"""The members of an error's own frame, which a field may happen to be named like."""

_GIST = 260
_LONGEST = 2000


class Wording:
    """All the text of an error, without any echo of the request's body."""

    def __init__(self, event: Event) -> None:
        raw = event.reply.raw
        self._texts = [raw.text] if raw is not None else list(_texts(event.reply.body, event.request.body))

    @cached_property
    def whole(self) -> str:
        return " ".join(each[:_LONGEST] for each in self._texts)

    @cached_property
    def gist(self) -> str:
        """The start of each text. What follows is a schema or a trace, which names everything."""
        return " ".join(each[:_GIST] for each in self._texts)

    def says(self, signs: str) -> bool:
        """Whether any of the patterns, which spaces part, is found."""
        return bool(signs and re.search(signs.replace(" ", "|"), self.gist.lower()))

    def names(self, *names: str) -> bool:
        return any(whole_words(self.gist, _spellings_of(name)) for name in names)

    def shows(self, value: Json) -> bool:
        return is_key(value) and len(text(value)) > 1 and bool(whole_words(self.gist, [text(value)]))

    def lists(self, value: Json) -> bool:
        return bool(whole_words(self.whole, [text(value)]))


@lru_cache(maxsize=4096)
def _spellings_of(name: str) -> frozenset[str]:
    return frozenset((*spellings(without_id(name)), *spellings(without_id(stem(name)))))


def _texts(value: Json, sent: Json) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items() if value != sent else ():
            if is_named_after_field(name, member):
                yield name
            yield from _texts(member, sent)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, sent)
    else:
        yield text(value)


def is_named_after_field(name: str, member: Json) -> bool:
    """Whether a member of an error could be the complaint about the field of that name."""
    is_complaint = (
        isinstance(member, str)
        and " " in member
        and bool(re.match(rf"(is|must|required|value|unknown|can|{re.escape(name)})\b", member))
    )
    return (
        name not in FRAME_MEMBERS or not is_scalar(member) or (is_complaint and name not in ("message", "description"))
    )


def without_id(name: str) -> tuple[str, ...]:
    parts = words(name)
    return parts[:-1] if len(parts) > 1 and parts[-1] == "id" else parts
