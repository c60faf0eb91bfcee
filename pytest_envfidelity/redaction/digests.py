"""Headers that hold a digest of their body. Beside the redacted body, one would confirm a guess of its secret."""

from __future__ import annotations

import base64
import hashlib
import re
import zlib
from collections.abc import Iterator

from pytest_envfidelity.core.urls import Pairs

_HEADER = re.compile(r"(?i)etag|digest|md5|sha-?[0-9]|checksum|hash")
_RUN = re.compile(r"[A-Za-z0-9+/]{6,}=*")
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


def may_hold_digest(headers: Pairs) -> bool:
    return any(_HEADER.search(name) for name, _ in headers)


def digests_in(headers: Pairs, data: bytes) -> Iterator[str]:
    """Whole or cut short, in hex or base64. An ETag that is a version's number is none."""
    sums = [hashlib.new(name, data, usedforsecurity=False).digest() for name in _ALGORITHMS]
    sums.append(zlib.crc32(data).to_bytes(4))
    spellings = [spelling for each in sums for spelling in (each.hex(), base64.b64encode(each).decode())]
    for name, value in headers:
        for run in _RUN.findall(value) if _HEADER.search(name) else ():
            if any(spelling.startswith((run, run.lower())) for spelling in spellings):
                yield run
