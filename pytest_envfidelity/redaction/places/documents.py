"""Members of JSON. The text is read beside its parsed value, so that all else keeps its spelling."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import GRAPHQL_ARGUMENT, JSON_STRING
from pytest_envfidelity.redaction.escapes import BACKSLASH, Unescaped
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Names, Rank
from pytest_envfidelity.redaction.places.credentials import narrowed

_OPENING = re.compile(r'\{\s*+"|\[\s*+["{\[]')
_SCALAR = re.compile(rf'{JSON_STRING.pattern}|[^\s,:\[\]{{}}"]++')
_LABEL = re.compile(r"(?i)(?:name|key)$|^(?:type|field|header|id|label|variable|setting|param|k)$")
_VALUE = re.compile(r"(?i)values?$|^(?:val|v|content|data|default)$")
SECRET_MARK = re.compile(r"(?i)(?:is_?)?(?:secret|sensitive|masked|secured?)")
_PRIVATE_PARTS = ("d", "p", "q", "dp", "dq", "qi", "k")
"""Of a JSON Web Key."""
_MOST_FAILURES = 100
"""Each costs the decoder a count of all the lines before it."""

# An object is a tuple of pairs, since a name may stand twice. Numbers are taken from the text.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=len, parse_float=len, strict=False)

Search = Callable[[str], Sequence[Find]]


def documents_in(text: str, names: Names, search: Search) -> Iterator[tuple[int, int, list[Find]]]:
    """Where each JSON object or array in a text starts and ends, and its finds. `search` looks inside a string."""
    position = failures = 0
    while failures < _MOST_FAILURES and (opening := _OPENING.search(text, position)):
        start = opening.start()
        try:
            value, position = _DECODER.raw_decode(text, start)
            walk = _Walk(_SCALAR.finditer(text, start, position), names, search)
            walk.value(value, "", Rank.PLAIN, "")
        except (ValueError, RecursionError):
            position, failures = start + 1, failures + 1
        else:
            yield start, position, walk.finds


@lru_cache(maxsize=4096)
def _holds_labelled(name: str) -> bool:
    return bool(_VALUE.search(name))


class _Walk:
    def __init__(self, scalars: Iterator[re.Match[str]], names: Names, search: Search) -> None:
        self.finds: list[Find] = []
        self._scalars, self._names, self._search = scalars, names, search
        self._arguments: dict[str, str] = {}
        """The argument that each GraphQL variable is given to."""

    def value(self, value: Json, name: str, rank: Rank, holder: str) -> None:
        if type(value) is tuple:
            self._object(value, name, rank)
        elif type(value) is list:
            self._array(value, name, rank, holder)
        elif type(value) is str:
            self._string(value, name, rank, holder)
        else:
            scalar = next(self._scalars)
            if type(value) is int:
                self._number(scalar, name, rank)

    def _object(self, members: tuple[tuple[str, Json], ...], holder: str, rank: Rank) -> None:
        is_key = False
        for name, member in members:
            is_key |= name == "kty"
            if name == "query" and type(member) is str and "$" in member:
                self._arguments |= {variable: argument for argument, variable in GRAPHQL_ARGUMENT.findall(member)}
        for name, member in members:
            self._string(name, "", Rank.PLAIN, "")
            best, label = self._names.inside(rank, holder, name), name
            if best is not Rank.KEPT and (holder == "variables" or _holds_labelled(name)):
                ranked: list[tuple[Rank, str]] = [(best, name)]
                if holder == "variables" and name in self._arguments:
                    ranked.append((self._names.rank(self._arguments[name]), self._arguments[name]))
                if _holds_labelled(name):
                    ranked += self._labels(members)
                best, label = max(ranked, key=lambda pair: pair[0])
            self.value(member, label, max(best, Rank.SURE) if is_key and name in _PRIVATE_PARTS else best, holder)

    def _labels(self, members: tuple[tuple[str, Json], ...]) -> Iterator[tuple[Rank, str]]:
        """As in `{"name": "DB_PASSWORD", "value": ...}` and `{"sensitive": true, "value": ...}`."""
        for name, member in members[:20]:  # such a pair is a small object
            if type(member) is str and len(member) < 100 and " " not in member and _LABEL.search(name):
                yield self._names.rank(member), member
            elif member is True and SECRET_MARK.fullmatch(name):
                yield Rank.SURE, name

    def _array(self, items: list[Json], name: str, rank: Rank, holder: str) -> None:
        for before, item in zip(["", *items], items, strict=False):
            label = self._names.rank(before) if not rank and type(before) is str and len(before) < 40 else Rank.PLAIN
            if Rank.MAYBE <= label <= Rank.SURE and before.startswith("--"):  # a command's arguments
                self.value(item, before, label, name)
            elif Rank.MAYBE <= label <= Rank.SURE and len(items) == 2:  # a header, or else just two names
                self.value(item, before, Rank.MAYBE, name)
            else:
                self.value(item, name, rank, holder)

    def _number(self, scalar: re.Match[str], name: str, rank: Rank) -> None:
        if rank >= Rank.LIKELY:
            self.finds.append(Find(*scalar.span(), scalar[0], rank, name, "number", '"'))
        elif len(scalar[0]) > 12:  # as long as a card's number
            whole = (find for find in self._search(scalar[0]) if find.value == scalar[0])
            self.finds += (find.moved(scalar.start())._replace(quote='"') for find in whole)

    def _string(self, text: str, name: str, rank: Rank, holder: str) -> None:
        scalar = next(self._scalars)
        inner = self._search(text)
        if not (rank or inner):
            return
        finds = [find._replace(holder=find.holder or name) for find in inner]
        if rank:
            finds += narrowed(Find(0, len(text), text, rank, name, holder=holder), self._names)
        if "\\" in scalar[0]:
            layer = Unescaped(scalar[0][1:-1], BACKSLASH)
            finds = [find.lifted(layer) for find in finds]
        self.finds += (find.moved(scalar.start() + 1) for find in finds)
