"""Links to one origin, pointed at another, so that a client of the proxy stays on it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

import httpx

from pytest_envfidelity.core.body import media_type_of

_DEFAULT_PORTS = {"http": 80, "https": 443}
_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|javascript|yaml|graphql|urlencoded")
_VOUCHING = re.compile(r"content-range|content-md5|(?:.*-)?digest|.*-checksum-.*|.*-hash|.*-sha256|(?:.*-)?signature")
_GOES_ON = rb"(?![\w@-]|[.:]\w|%3A\d)"  # as in a longer host name, or another port


class Links:
    """With `encoded`, also inside a query or form. An answer keeps those: they are for other sites, as in OAuth."""

    def __init__(self, origin: str, other: str, *, encoded: bool = False) -> None:
        scheme, _, authority = origin.partition("://")
        has_port = re.search(r":\d+$", authority)
        spellings: dict[str, str] = {}
        for old in (origin,) if has_port else (f"{origin}:{_DEFAULT_PORTS[scheme]}", origin):
            spellings |= {old: other, old.replace("/", r"\/"): other.replace("/", r"\/")}
            if encoded:
                spellings[quote(old, safe="")] = quote(other, safe="")
            else:
                spellings |= {
                    f"{mark}//{old.partition('//')[2]}": f"{mark}//{other.partition('//')[2]}" for mark in "\"'"
                }
        self._new = {old.lower().encode(): new.encode() for old, new in spellings.items()}
        self._pattern = re.compile(b"(?:%b)%b" % (b"|".join(map(re.escape, self._new)), _GOES_ON), re.IGNORECASE)
        self._undecided = {
            (old + after)[:end] for old in self._new for after in (b".", b":") for end in range(1, len(old) + 2)
        }
        self._longest = max(map(len, self._undecided))

    def moved(self, data: bytes, end: float = math.inf) -> bytes:
        return self._pattern.sub(lambda found: self._new[found[0].lower()] if found.end() <= end else found[0], data)

    def moved_text(self, text: str) -> str:
        """For a request line or a header, as `http.server` decodes them."""
        return self.moved(text.encode("latin-1")).decode("latin-1")

    def moved_in(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Only an end that may be the start of a link waits for the next chunk."""
        held = b""
        for chunk in chunks:
            data = held + chunk
            starts = range(max(0, len(data) - self._longest), len(data))
            cut = next((start for start in starts if data[start:].lower() in self._undecided), len(data))
            held, moved = data[cut:], self.moved(data, cut)
            yield moved[: len(moved) - len(held)]
        yield self.moved(held)


def may_change(headers: httpx.Headers) -> bool:
    """Whether the body is text that no checksum, signature or byte range vouches for."""
    if headers.get("accept-ranges") == "bytes" or any(map(_VOUCHING.fullmatch, headers)):
        return False
    return bool(_TEXTUAL.search(media_type_of(headers.get("content-type")) or ""))
