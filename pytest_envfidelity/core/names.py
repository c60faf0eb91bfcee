"""File names outside ASCII, which each system and locale spells in its own way."""

from __future__ import annotations

import os
import re
import unicodedata

_UNDECODED = re.compile(r"[\udc80-\udcff]+")


def portable(name: str) -> str:
    """As a stored file should have it. An ASCII locale leaves UTF-8 undecoded, and macOS may split accents off."""
    decoded = _UNDECODED.sub(lambda run: run[0].encode(errors="surrogateescape").decode(errors="surrogateescape"), name)
    return unicodedata.normalize("NFC", decoded)


def native(name: str) -> str:
    """A name from a UTF-8 file, such that the file system takes it in any locale."""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        return os.fsdecode(name.encode(errors="surrogatepass"))
    return name
