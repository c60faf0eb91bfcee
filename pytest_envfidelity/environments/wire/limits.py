"""How long one answer may take, and how large it may be once unpacked."""

from __future__ import annotations

import socket
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx

from pytest_envfidelity.core.errors import EnvironmentFailure
from pytest_envfidelity.core.files import GZIP_MAGIC
from pytest_envfidelity.recording.packing import MAX_UNPACKED_BYTES, Unpacker

MAX_ANSWER_BYTES = 256 << 20

_ZLIB_PACKINGS = ("gzip", "x-gzip", "deflate")
_PACKINGS = (*_ZLIB_PACKINGS, "br", "zstd")
_MOST_PACKINGS = 5
_PIECE = 1 << 20
_GZIP_OR_ZLIB, _BARE_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS


class Deadline:
    """Cuts a request's connection when its time is up. httpx times each read alone, so a drip would never end."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._cut)
        self._timer.daemon = True
        self._timer.start()

    def watch(self, event: str, info: dict[str, Any]) -> None:
        """For httpx's `trace` extension."""
        if event.endswith(".connect_tcp.complete"):
            with self._lock:
                self._socket = info["return_value"].get_extra_info("socket").dup()  # TLS takes the original away
            self.check()

    def check(self) -> None:
        if self.has_passed:
            raise httpx.ReadTimeout("the answer did not end")

    def lift(self) -> None:
        self._timer.cancel()
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = None

    def _cut(self) -> None:
        self.has_passed = True
        with self._lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)


def packings(response: httpx.Response) -> list[str]:
    """The codings that `unpacked` undoes, outermost first. Under one that we cannot, the body stays as it came."""
    codings = [each.lower() for each in response.headers.get_list("content-encoding", split_commas=True)]
    return [] if {"compress", "x-compress"} & {*codings} else [each for each in reversed(codings) if each in _PACKINGS]


def unpacked(response: httpx.Response, limit: Callable[[Iterable[bytes]], Iterator[bytes]] = iter) -> Iterator[bytes]:
    """The body in small pieces, with each layer of packing passed through `limit`.

    httpx unpacks a whole read at once, and a few kilobytes that are packed twice hold gigabytes.
    """
    if len(codings := packings(response)) > _MOST_PACKINGS:
        raise httpx.DecodingError(f"it is packed more than {_MOST_PACKINGS} times")
    assert isinstance(response.stream, Iterable)
    chunks = limit(response.stream)
    for coding in codings:
        chunks = limit(_inflated(chunks) if coding in _ZLIB_PACKINGS else _unpacked_whole(chunks, coding))
    yield from chunks


def within_size(chunks: Iterable[bytes], server: str) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_ANSWER_BYTES:
            raise EnvironmentFailure(f"{server} answered more than {MAX_ANSWER_BYTES >> 20} MiB")
        yield chunk


def _unpacked_whole(chunks: Iterable[bytes], coding: str) -> Iterator[bytes]:
    """We never ask for these codings, but a request that names none allows them."""
    if packed := b"".join(within_size(chunks, "the server")):
        data = Unpacker().unpacked(packed, coding)
        if data is None or data == packed:
            raise httpx.DecodingError(f"it is not {coding}, or unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")
        yield data


def _inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Gzip of any number of members, or deflate with or without its zlib header."""
    inflater, waiting = None, b""
    for chunk in chunks:
        waiting += chunk
        while True:
            if inflater is None or inflater.eof:
                if len(waiting) < len(GZIP_MAGIC):
                    break
                if inflater and not waiting.startswith(GZIP_MAGIC):
                    return  # padding
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB if _has_header(waiting) else _BARE_DEFLATE)
            try:
                piece = inflater.decompress(waiting, _PIECE)
            except zlib.error as error:
                raise httpx.DecodingError(str(error)) from None
            waiting = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            yield piece
            if not waiting and len(piece) < _PIECE:
                break
    if waiting if inflater is None else not inflater.eof:
        raise httpx.DecodingError("it is cut short")


def _has_header(packed: bytes) -> bool:
    is_zlib = packed[0] & 0x0F == zlib.DEFLATED and int.from_bytes(packed[:2]) % 31 == 0  # RFC 1950
    return is_zlib or packed.startswith(GZIP_MAGIC)
