"""Which hosts are part of what a call asks, as a bucket's is, and not just where the application ran."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from pytest_envfidelity.core.signatures import is_signed
from pytest_envfidelity.core.urls import host_of
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.recording.model import Exchange, Recording

_NAME = re.compile(r"\.[^\W\d][\w-]*\Z")
"""An address or a machine's bare name says only where a server ran."""
_ROLES = word_set("""
    account accounts admin api app assets auth cdn download downloads files graphql id login m media oauth oauth2 sso
    static storage upload uploads web ws www
""")
"""A first label that names a part of an application. A server may refuse any host but its own, so these get that."""


def with_hosts(recording: Recording, starred: re.Pattern[str] | None) -> Recording:
    """The recording, with `Call.host` set. `starred` matches the origins that the user named with a star."""
    own = recording.own
    kept = {each.origin for each in own if each.call and is_signed(each.call, each.credentials)}
    hosts = {origin: host_of(origin) for origin in recording.origins}
    kept |= {
        origin
        for origin, host in hosts.items()
        if host.partition(".")[0] not in _ROLES
        and ((starred and starred.fullmatch(origin)) or any(host.endswith(f".{parent}") for parent in hosts.values()))
    }
    kept |= _told_apart_by_host(own) if len(hosts) > 1 else set()
    kept = {origin for origin in kept if origin and _NAME.search(hosts[origin])}
    if not kept:
        return recording
    exchanges = (
        replace(each, call=replace(each.call, host=hosts[each.origin or ""]))
        if each.call and each.origin in kept
        else each
        for each in recording.exchanges
    )
    return replace(recording, exchanges=tuple(exchanges))


def _told_apart_by_host(exchanges: tuple[Exchange, ...]) -> set[str]:
    """Sibling hosts that get the same request, as two buckets do that each hold `/index.html`."""
    asked: defaultdict[tuple[str, str, str], set[str]] = defaultdict(set)
    for each in exchanges:
        label, _, parent = host_of(each.origin or "").partition(".")
        if each.call and each.origin and "." in parent and label not in _ROLES:
            asked[parent, each.call.method, each.call.path].add(each.origin)
    return {origin for origins in asked.values() if len(set(map(host_of, origins))) > 1 for origin in origins}
