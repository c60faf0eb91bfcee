"""Headers, which are most of what a HAR entry holds."""

from __future__ import annotations

from itertools import filterfalse
from operator import itemgetter

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import shared
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.redaction.names import is_credential_header
from pytest_envfidelity.redaction.placeholders import REDACTED

_name_and_value = itemgetter("name", "value")


class HeaderReader(dict[tuple[Json, Json], tuple[str, str] | None]):
    """Reads the header lists of one file. Most headers repeat, and are then judged and held only once."""

    def __init__(self) -> None:
        self._credentials: set[tuple[str, str]] = set()
        self._kits: dict[Pairs, Pairs] = {}

    def apart(self, headers: Pairs) -> tuple[Pairs, Pairs]:
        """Of what it has read: the other headers, and the credentials."""
        if self._credentials.isdisjoint(headers):
            return headers, ()
        kit = tuple(filter(self._credentials.__contains__, headers))
        return tuple(filterfalse(kit.__contains__, headers)), self._kits.setdefault(kit, kit)

    def read(self, headers: Json) -> Pairs:
        """Without HTTP/2's pseudo headers."""
        try:
            return tuple(filter(None, map(self.__getitem__, map(_name_and_value, headers))))
        except (TypeError, KeyError):  # no list, or some item is no name with a plain value
            items = [item for item in headers if isinstance(item, dict)] if isinstance(headers, list) else []
            return tuple(filter(None, (self.__missing__((item.get("name"), item.get("value"))) for item in items)))

    def __missing__(self, pair: tuple[Json, Json]) -> tuple[str, str] | None:
        name, value = pair
        if not isinstance(name, str) or not name or name[0] == ":":
            return None
        if not isinstance(value, str):
            return self[name, REDACTED if value is None else str(value)]
        kept = self[pair] = shared(name), value
        if is_credential_header(name):
            self._credentials.add(kept)
        return kept
