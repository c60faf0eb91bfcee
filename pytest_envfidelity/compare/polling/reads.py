"""Which calls may be made again, and which of them are the same read."""

from __future__ import annotations

import re
from collections.abc import Hashable

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.messages import SAFE_METHODS, Call
from pytest_envfidelity.core.operations import is_write, operation_of

_CACHE_BUSTER = re.compile(r"(?:_\w*|t|ts|timestamp|rand|random|cb|nocache|cachebust\w*)=(?:\d{10,}|0\.\d{6,})", re.I)


def is_read(call: Call) -> bool:
    return not is_write(call)


def question(call: Call) -> Hashable:
    """What identical reads share: all but a cache buster and the number of a JSON-RPC call."""
    query = tuple(pair for pair in call.query_string.split("&") if pair and not _CACHE_BUSTER.fullmatch(pair))
    if call.method in SAFE_METHODS:
        return call.method, call.host, call.path, query, call.header("range"), call.header("accept"), call.body.data
    sent = call.body.value
    body = jsonvalue.dumps(sent | {"id": None}) if isinstance(sent, dict) and "jsonrpc" in sent else call.body.data
    return call.method, call.host, call.path, query, operation_of(call), body
