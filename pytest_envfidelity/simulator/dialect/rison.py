"""Rison, a spelling of JSON for URLs: `(filters:!((col:name,value:'a b')),page:0,done:!t)`."""

from __future__ import annotations

import json
import re

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.values import ABSENT, number

_PIECE = re.compile(r"!\(|![tfn]|[():,]|'(?:[^'!]|!.)*'|[^!():,']+")
_CONSTANTS = {"!t": "true", "!f": "false", "!n": "null", ":": ":", ",": ","}


def from_rison(raw: str) -> Json:
    """The value, or ABSENT if the text is not Rison."""
    spelled, closers = [], []
    for piece in _PIECE.findall(raw):
        if piece in ("(", "!("):
            spelled.append("{" if piece == "(" else "[")
            closers.append("}" if piece == "(" else "]")
        elif piece == ")":
            spelled.append(closers.pop() if closers else ")")
        elif piece[0] == "'":
            spelled.append(json.dumps(re.sub(r"!(.)", r"\1", piece[1:-1])))
        else:
            spelled.append(_CONSTANTS.get(piece) or (piece if number(piece) is not None else json.dumps(piece)))
    try:
        return jsonvalue.loads("".join(spelled)) if raw.count("(") < jsonvalue.MAX_DEPTH else ABSENT
    except ValueError:
        return ABSENT
