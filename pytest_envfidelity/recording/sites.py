"""Origins as a user names them, and the sites that they belong to."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.urls import origin_of, public_url
from pytest_envfidelity.core.words import word_set

_PATTERN = re.compile(
    r"(?:(?P<scheme>[a-z]+|\*)://)?(?:[^/@]*@)?"
    r"(?P<host>[\w.*-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}|\*))?(?:[/?#].*)?"
)
_DEFAULT_PORTS = {"80": "http", "443": "https"}
_LOOPBACK = re.compile(r"127\.[\d.]+|::1|0\.0\.0\.0|(?:.+\.)?localhost")
_SECOND_LEVELS = word_set("ac co com edu go gob gov ne net or org")
"""Under a country's domain, these are open to all, as in `co.uk`."""


def origin_pattern(given: Iterable[str], *, only_subdomains: bool = False) -> re.Pattern[str] | None:
    """What matches the origins that the values of --env-origin name. None without any."""
    words = [word for text in given for word in re.split(r"[\s,]+", text) if word]
    words = [word for word in words if "*." in word] if only_subdomains else words
    return re.compile("|".join(_expression(word.strip("\"'").lower()) for word in words)) if words else None


def _expression(text: str) -> str:
    if text == "*":
        return ".+"
    found = _PATTERN.fullmatch(text)
    if not found:
        shown = public_url(text) if "@" in text else text
        remedy = "Give one such as https://api.example.com or 'https://*.example.com', or '*' for all."
        raise InputError("--env-origin", f"{shown!r} is not an origin", remedy)
    scheme = "[a-z]+" if found["scheme"] in (None, "*") else found["scheme"]
    host, port = re.escape(found["host"]).replace(r"\*", "[^:/]+"), found["port"]
    if port in _DEFAULT_PORTS and re.fullmatch(scheme, _DEFAULT_PORTS[port]):
        return f"{_DEFAULT_PORTS[port]}://{host}"
    return f"{scheme}://{host}" + (r"(?::\d+)?" if port == "*" else f":{port}" if port else "")


def site_of(url: str) -> str | None:
    """The domain that one owner registers: `example.com` for `https://api.example.com:8443`."""
    origin = origin_of(url)
    if not origin:
        return None
    host = (urlsplit(origin).hostname or "").rstrip(".")
    if _LOOPBACK.fullmatch(host):
        return "localhost"
    labels = host.split(".")
    if labels[-1].isdigit():
        return host
    is_shared = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    return ".".join(labels[-3 if is_shared else -2 :])
