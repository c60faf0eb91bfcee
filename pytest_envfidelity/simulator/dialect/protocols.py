"""Which protocol a call speaks."""

from __future__ import annotations

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import selected_operation
from pytest_envfidelity.simulator.dialect.batches import Batch
from pytest_envfidelity.simulator.dialect.dispatch import Dispatch, Procedures, RouteInQuery, is_endpoint
from pytest_envfidelity.simulator.dialect.graphql import GraphQl
from pytest_envfidelity.simulator.dialect.http import Http
from pytest_envfidelity.simulator.dialect.rpc import JsonRpc

_TUNNELS = (GraphQl, JsonRpc, Batch, Procedures, RouteInQuery, Dispatch)


def open_call(call: Call) -> Http:
    """The call's operations, and the way back from their replies to one answer."""
    for protocol in _TUNNELS if _may_tunnel(call) else ():
        if protocol.speaks(call):
            return protocol(call)
    return Http(call)


def _may_tunnel(call: Call) -> bool:
    """Spares plain calls the questions of each protocol. True for all that one of them speaks."""
    sent = call.body.value
    if isinstance(sent, list) or (isinstance(sent, dict) and ("query" in sent or "method" in sent)):
        return True
    if is_endpoint(call.path) or "query=" in call.query_string or ("batch", "1") in call.query:
        return True
    return selected_operation(call) is not None
