"""Bodies that were stored as they came off the wire, under a Content-Encoding."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable

import cramjam

from pytest_envfidelity.core.files import GZIP_MAGIC

MAX_UNPACKED_BYTES = 128 << 20
"""How much the packed bodies of one file may unpack to. Bodies beyond it count as not recorded."""

_ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_BARE_DEFLATE = -zlib.MAX_WBITS
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_PIECE = 1 << 12
_USUAL_RATIO = 16
_LONGEST_EMPTY_STREAM = 8


class _NotPacked(Exception):
    """The bytes are not in that coding."""


class Unpacker:
    """Unpacks the bodies of one file, all of which share its room."""

    def __init__(self) -> None:
        self._room = MAX_UNPACKED_BYTES

    def unpacked(self, data: bytes, content_encoding: str) -> bytes | None:
        """None if it is damaged or too large. Many recorders unpack a body and keep the header, so the bytes decide."""
        for coding in reversed(content_encoding.lower().replace(",", " ").split()):
            undone = self._undone(data, coding)
            if undone is None:
                return None
            data = undone
        return data

    def _undone(self, data: bytes, coding: str) -> bytes | None:
        is_marked = False
        try:
            if coding in ("gzip", "x-gzip", "deflate") and (is_marked := data.startswith(GZIP_MAGIC)):
                return self._inflated(data, _GZIP_OR_ZLIB)
            if coding == "zstd" and (is_marked := data.startswith(_ZSTANDARD_MAGIC)):
                return self._filled(cramjam.zstd.decompress_into, data)
            if coding == "deflate" and not _is_text(data):
                is_marked = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
                return self._inflated(data, _GZIP_OR_ZLIB if is_marked else _BARE_DEFLATE)
            if coding == "br" and not _is_text(data):
                found = self._filled(cramjam.brotli.decompress_into, data)
                # One byte can be a whole, empty stream, and the decoder ignores what follows it.
                return data if found == b"" and len(data) > _LONGEST_EMPTY_STREAM else found
        except _NotPacked:
            return None if is_marked else data
        return data

    def _inflated(self, packed: bytes, window: int) -> bytes | None:
        """Fed in pieces, since zlib copies all that follows a gzip member."""
        pieces, at = [], 0
        inflater = zlib.decompressobj(window)
        while at < len(packed):
            if inflater.eof:
                if window == _BARE_DEFLATE:
                    raise _NotPacked
                if not packed.startswith(GZIP_MAGIC, at):
                    break
                inflater = zlib.decompressobj(window)
            if self._room <= 0:
                return None
            piece = packed[at : at + _PIECE]
            try:
                pieces.append(inflater.decompress(piece, self._room + 1))
            except zlib.error:
                raise _NotPacked from None
            self._room -= len(pieces[-1])
            at += len(piece) - len(inflater.unused_data)
        if self._room < 0:
            return None
        if not inflater.eof:
            raise _NotPacked
        return b"".join(pieces)

    def _filled(self, unpack_into: Callable[[bytes, bytearray], int], packed: bytes) -> bytes | None:
        """Into a buffer that grows until the body fits, or the room is used up."""
        outgrown = 0
        while outgrown < self._room:
            buffer = bytearray(min(max(4 * outgrown, _USUAL_RATIO * len(packed)), self._room))
            try:
                size = unpack_into(packed, buffer)
            except cramjam.DecompressionError as error:
                if "whole buffer" not in str(error):
                    self._room -= outgrown
                    raise _NotPacked from None
                outgrown = len(buffer)
            else:
                self._room -= size
                return bytes(memoryview(buffer)[:size])
        self._room = 0
        return None


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return _CONTROL.search(data) is None
