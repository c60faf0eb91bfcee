"""The hashes of what was sent. They look random, and are not."""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator

from pytest_envfidelity.compare.inferred.tokens import from_base64

_HASHES: dict[int, tuple[Callable[[bytes], bytes], ...]] = {
    4: (lambda data: zlib.crc32(data).to_bytes(4),),
    16: (lambda data: hashlib.md5(data, usedforsecurity=False).digest(),),
    20: (
        lambda data: hashlib.sha1(data, usedforsecurity=False).digest(),
        lambda data: hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest(),
    ),
    28: (lambda data: hashlib.sha224(data).digest(),),
    32: (lambda data: hashlib.sha256(data).digest(), lambda data: hashlib.sha3_256(data).digest()),
    48: (lambda data: hashlib.sha384(data).digest(),),
    64: (lambda data: hashlib.sha512(data).digest(), lambda data: hashlib.blake2b(data).digest()),
}
"""By the size of the digest, in bytes. The second SHA-1 is how git names a file's content."""
_LENGTHS = {length for size in _HASHES for length in (2 * size, -(-size * 4 // 3), -(-size // 3) * 4)}
"""In hexadecimal, and in base64 with and without padding."""
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}){4,64}")
_PART = re.compile(rb"\r\n\r\n(.*?)\r\n--", re.DOTALL)


class Digests:
    """Nothing is hashed until an answer holds a value of a digest's size."""

    def __init__(self) -> None:
        self._sent: list[tuple[str | bytes, str | bytes]] = []
        self._hashed: dict[int, int] = {}
        self._partners: dict[bytes, bytes] = {}

    @property
    def are_possible(self) -> bool:
        return bool(self._sent)

    def add(self, live: str | bytes, env: str | bytes) -> None:
        if live:
            self._sent.append((live, env))

    def agree(self, live: str, env: str) -> bool | None:
        """None unless the application's value is a hash of something that it was sent."""
        digest = _bytes_of(live) if len(live) in _LENGTHS else None
        if digest is None or len(digest) not in _HASHES:
            return None
        size = len(digest)
        for sent, env_sent in self._sent[self._hashed.get(size, 0) :]:
            for ours, theirs in zip(_contents(sent), _contents(env_sent), strict=False):
                for function in _HASHES[size]:
                    found = function(ours)
                    self._partners[found] = found if ours == theirs else function(theirs)
        self._hashed[size] = len(self._sent)
        return (
            self._partners[digest] == _bytes_of(env) and _is_spelled_alike(live, env)
            if digest in self._partners
            else None
        )


def _is_spelled_alike(live: str, env: str) -> bool:
    return len(live) == len(env) and live.isupper() == env.isupper() and live.lower() != env.lower()


def _bytes_of(text: str) -> bytes | None:
    return bytes.fromhex(text) if _HEX.fullmatch(text) else from_base64(text)


def _contents(sent: str | bytes) -> Iterator[bytes]:
    """The bytes themselves, tidied or not, and the files that they carry as parts or in base64."""
    if isinstance(sent, bytes):
        yield sent
        yield from _PART.findall(sent) if sent.startswith(b"--") else ()
    else:
        yield sent.encode("utf-8", "replace")
        yield sent.strip().lower().encode("utf-8", "replace")  # as an address is hashed
        yield from filter(None, [from_base64(sent.rpartition("base64,")[2])])
