"""Which calls may be made again, and which of them are the same read."""

from __future__ import annotations

import re
from collections.abc import Hashable

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.messages import SAFE_METHODS, Call, is_write
from pytest_envfidelity.core.words import word_set, words_of
from pytest_envfidelity.manifest.operations import operation_of

_READING_VERBS = word_set("describe get list")
_WITH_AN_EFFECT = word_set("and or next new token credentials lock")
"""As in `getOrCreate`, `getNextJob` and `GetSessionToken`."""
_CACHE_BUSTER = re.compile(r"(?:_\w*|t|ts|timestamp|rand|random|cb|nocache|cachebust\w*)=(?:\d{10,}|0\.\d{6,})", re.I)


def is_read(call: Call) -> bool:
    """In doubt it is none, since a read may be sent twice. Where it names an operation, that decides."""
    if (operation := operation_of(call)) is None:
        is_disguised = call.header("x-http-method-override") or "_method=" in call.query_string
        return call.method in SAFE_METHODS and not is_disguised
    if operation.kind == "graphql":
        return not is_write(call) and "mutation" not in call.query_string
    words = words_of(re.split(r"[./:]", operation.name)[-1])
    return bool(words) and words[0] in _READING_VERBS and _WITH_AN_EFFECT.isdisjoint(words)


def question(call: Call) -> Hashable:
    """What identical reads share: all but a cache buster and the number of a JSON-RPC call."""
    query = tuple(pair for pair in call.query_string.split("&") if pair and not _CACHE_BUSTER.fullmatch(pair))
    if call.method in SAFE_METHODS:
        return call.method, call.host, call.path, query, call.header("range"), call.header("accept"), call.body.data
    sent = call.body.value
    body = jsonvalue.dumps(sent | {"id": None}) if isinstance(sent, dict) and "jsonrpc" in sent else call.body.data
    return call.method, call.host, call.path, query, operation_of(call), body
