"""Forms as objects. A name that one of the bodies repeats holds a list in all of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote, unquote_plus

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import URLENCODED
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.trees.leaves import Escaping, Mark

_FIELD = re.compile(rb"(?=[^&])([^&=]*)=?([^&]*)")
_ESCAPING = Escaping(
    r"\+|%[C-Fc-f][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f])+|%[0-9A-Fa-f]{2}",
    lambda spelled: _decoded(spelled.encode()),
    lambda text: quote(text, safe="", errors="surrogateescape"),
)


def is_form(body: Body) -> bool:
    return body.media_type == URLENCODED and b"=" in body.data


def read_forms(bodies: Sequence[Body], mark: Mark) -> list[Json]:
    if not all(b"=" in body.data for body in bodies):
        raise ValueError("it has no field")
    return by_name([_fields(body.data, mark) for body in bodies])


def by_name(forms: Sequence[Sequence[tuple[str, Json]]]) -> list[Json]:
    counts = [Counter(name for name, _ in fields) for fields in forms]
    repeated = {name for count in counts for name in count if count[name] > 1}
    trees: list[Json] = [{} for _ in forms]
    for members, fields in zip(trees, forms, strict=True):
        for name, value in fields:
            if name in repeated:
                members.setdefault(name, []).append(value)
            else:
                members[name] = value
    return trees


def _fields(data: bytes, mark: Mark) -> list[tuple[str, Json]]:
    return [
        (_decoded(field[1]), mark(_decoded(field[2]), _ESCAPING.edit, data, *field.span(2)))
        for field in _FIELD.finditer(data)
    ]


def _decoded(spelled: bytes) -> str:
    """A byte that is no UTF-8 stays apart from every other."""
    return unquote_plus(spelled.decode(), errors="surrogateescape")
