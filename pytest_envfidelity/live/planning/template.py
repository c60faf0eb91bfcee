"""Text with placeholders: `{name}` for a saved value, `${NAME}` for an environment variable."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pytest_envfidelity.core.jsonvalue import Json, as_text

_PLACEHOLDER = re.compile(r"(?P<escape>\\)?(?P<dollar>\$)?\{(?P<name>[A-Za-z_][A-Za-z0-9_-]*)(?P<text>:text)?\}")


class Slot(NamedTuple):
    name: str
    """A saved value's name, or `$` and a variable's."""
    as_text: bool
    spelling: str


@dataclass(frozen=True)
class Template:
    parts: tuple[str | Slot, ...]

    @property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(part for part in self.parts if isinstance(part, Slot))

    @property
    def only_slot(self) -> Slot | None:
        """The placeholder, if the text is nothing else."""
        return self.parts[0] if len(self.parts) == 1 and isinstance(self.parts[0], Slot) else None

    def fill(
        self, values: Mapping[str, Json], quote: Callable[[str], str] = str, literal: Callable[[str], str] = str
    ) -> str:
        """The text, with `quote` applied to what is put in and `literal` to the rest."""
        return "".join(
            quote(as_text(values[part.name])) if isinstance(part, Slot) else literal(part) for part in self.parts
        )


def has_own_braces(text: str) -> bool:
    """Whether it has braces that are no placeholder, as GraphQL and JSON do."""
    return "{" in _PLACEHOLDER.sub("", text)


def parse_template(text: str, is_placeholder: Callable[[Slot], bool]) -> Template:
    """A backslash before a placeholder makes it plain text, and so does `is_placeholder` by saying no."""
    return Template(tuple(filter(None, _parts(text, is_placeholder))))


def _parts(text: str, is_placeholder: Callable[[Slot], bool]) -> Iterator[str | Slot]:
    position = 0
    for found in _PLACEHOLDER.finditer(text):
        slot = Slot((found["dollar"] or "") + found["name"], bool(found["text"]), found[0].removeprefix("\\"))
        yield text[position : found.start()]
        yield slot if not found["escape"] and is_placeholder(slot) else slot.spelling
        position = found.end()
    yield text[position:]
