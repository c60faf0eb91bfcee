"""Which protocol a call speaks."""

from __future__ import annotations

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.simulator.dialect.batches import Batch
from pytest_envfidelity.simulator.dialect.dispatch import Dispatch, Procedures, RouteInQuery, is_endpoint
from pytest_envfidelity.simulator.dialect.graphql import GraphQl
from pytest_envfidelity.simulator.dialect.http import Http
from pytest_envfidelity.simulator.dialect.rpc import JsonRpc

_TUNNELS = (GraphQl, JsonRpc, Batch, Procedures, RouteInQuery, Dispatch)


def open_call(call: Call) -> Http:
    """The call's operations, and the way back from their replies to one answer."""
    for protocol in _TUNNELS if call.query or call.body.kind != "none" or is_endpoint(call.path) else ():
        if protocol.speaks(call):
            return protocol(call)
    return Http(call)
