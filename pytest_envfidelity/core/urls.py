"""Paths, queries and origins. Split first, decode once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias
from urllib.parse import quote, unquote, unquote_plus, urlsplit

Pairs: TypeAlias = tuple[tuple[str, str], ...]
"""Names and values in their order, repeats kept."""

_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_PORT = re.compile(r":[0-9]+\Z")
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


@lru_cache(maxsize=1024)
def origin_of(url: str) -> str | None:
    """`scheme://host[:port]` in lower case, without a default port or credentials. None if `url` has no origin."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not parts.scheme or not host:
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{port}")


def host_of(origin: str) -> str:
    """Without scheme and port."""
    return _PORT.sub("", origin.partition("://")[2])


def public_url(url: object) -> str:
    """`url` for messages: without the user, password and query, which may hold credentials."""
    text = str(url)
    try:
        parts = urlsplit(text)
    except ValueError:
        parts = None
    if parts is None or "://" not in text:
        return "a URL that does not parse"
    origin = origin_of(text)
    is_web = origin is not None and parts.scheme in _DEFAULT_PORTS
    if not is_web and ":" in parts.netloc and text.count("@") > parts.netloc.count("@"):
        return f"{parts.scheme}://REDACTED"  # a /, ? or # in the password made its start look like host and port
    origin = origin or f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return origin + ("" if parts.path == "/" else parts.path)


def split_path(path: str) -> tuple[str, ...]:
    """The raw segments. A trailing slash gives an empty last one."""
    return tuple(path.removeprefix("/").split("/"))


def join_path(segments: Iterable[str]) -> str:
    return "/" + "/".join(segments)


def decode_segment(segment: str) -> str:
    """Decode once. A plus stays a plus, and what is not UTF-8 stays as written."""
    if "%" not in segment:
        return segment
    try:
        return unquote(segment, errors="strict")
    except UnicodeDecodeError:
        return segment


def encode_segment(value: str) -> str:
    """Quote `value` so that it stays one segment, and so that no client resolves it as `.` or `..`."""
    return value.replace(".", "%2E") if value in (".", "..") else _quote(value)


def parse_query(query_string: str) -> Pairs:
    """Form decoding: a plus is a space, and blank values are kept."""
    if not query_string:
        return ()
    pairs = [field.partition("=")[::2] for field in query_string.split("&") if field]
    if "%" in query_string or "+" in query_string:
        return tuple([(unquote_plus(name), unquote_plus(value)) for name, value in pairs])
    return tuple(pairs)


def encode_query(pairs: Iterable[tuple[str, str]]) -> str:
    return "&".join(f"{_quote(name)}={_quote(value)}" for name, value in pairs)


def quote_raw(text: str, safe: str) -> str:
    """Quote what is not `safe`, and leave what is quoted already."""
    return quote(_STRAY_PERCENT.sub("%25", text), safe + "%", errors="surrogatepass")


def _quote(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, safe="", errors="surrogatepass")
