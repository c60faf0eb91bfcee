"""A place in a text that may hold a secret."""

from __future__ import annotations

from typing import NamedTuple

from pytest_envfidelity.redaction.escapes import Unescaped
from pytest_envfidelity.redaction.names import Rank
from pytest_envfidelity.redaction.placeholders import Kind


class Find(NamedTuple):
    start: int
    end: int
    value: str
    rank: Rank
    name: str = ""
    """What it stood under, if anything."""
    kind: Kind = ""
    quote: str = ""
    """For a JSON number: the quotation mark that its placeholder needs, as the text spells one."""
    in_link: bool = False
    """Whether it is a value of a query or a form."""
    holder: str = ""
    """The member or header whose text it is part of."""

    def moved(self, offset: int) -> Find:
        return self._replace(start=self.start + offset, end=self.end + offset)

    def lifted(self, layer: Unescaped) -> Find:
        """The same find in the text that `layer` was made from."""
        quote = self.quote and layer.spelling(self.quote, self.start)
        return self._replace(start=layer.place(self.start), end=layer.place(self.end), quote=quote)
