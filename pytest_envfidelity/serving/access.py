"""Who may call the server, besides this machine under its loopback names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.wire.target import is_address, is_loopback

DEFAULT_MAX_BODY = 4 << 20

_AUTHORITY = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_LOOPBACK_ORIGIN = r"https?://(?:(?:[a-z0-9-]+\.)*localhost|127(?:\.[0-9]+){3}|\[::1\])(?::[0-9]+)?"


@dataclass(frozen=True)
class Access:
    hosts: frozenset[str]
    any_address: bool
    """The Host check stops a web page that points its own name at us. A bare address cannot be such a name."""
    origin_pattern: str
    max_body: int

    def allows_host(self, authority: str) -> bool:
        host = _host_in(authority) or ""
        return host in self.hosts or is_loopback(host) or (self.any_address and is_address(host))

    def allows_origin(self, origin: str) -> bool:
        return re.fullmatch(self.origin_pattern, origin) is not None


def parse_access(bound_to: str, hosts: Sequence[str], origins: Sequence[str], max_body: int) -> Access:
    if not bound_to.strip():
        raise InputError("--host", "the value is empty", "Give an address, such as 127.0.0.1.")
    if max_body < 1:
        raise InputError("--max-body", f"{max_body} is not a size", "Give a number of bytes above 0.")
    names, patterns = {bound_to.lower()}, [_LOOPBACK_ORIGIN]
    for given in hosts:
        if (host := given if is_address(given) else _host_in(given)) is None:
            raise InputError("--allow-host", f"{given!r} is not a host name", "Give one such as mock.internal.")
        names.add(host)
    for given in origins:
        if (origin := origin_of(given)) is None:
            raise InputError("--allow-origin", f"{given!r} is not an origin", "Give one such as https://ui.internal.")
        patterns.append(re.escape(origin))
    return Access(frozenset(names), not is_loopback(bound_to), "|".join(patterns), max_body)


def _host_in(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority.strip().lower())
    return (found["address"] or found["name"]) if found else None
