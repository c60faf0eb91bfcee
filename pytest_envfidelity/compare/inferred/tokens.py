"""Telling random tokens from words."""

from __future__ import annotations

import base64
import binascii
import re

from pytest_envfidelity.core.patterns import UUID

SHORTEST_TOKEN = 8
UUID_LENGTH = 36

_SYLLABLE_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_TWO_UUIDS = re.compile(UUID.pattern * 2)
_HEX = re.compile(r"[0-9a-f-]+|[0-9A-F-]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{6,}={0,2}")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|[-_./ ])+")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{5}|q[^u]|[jvwxz][b-df-hj-np-tv-xz]{3}", re.IGNORECASE)
_TYPED_ID = re.compile(r"([a-z]{2,8})_[A-Za-z0-9]{8,}")
_LONG, _LONGEST_CODE = 24, 128
_DRAWN_UUID_CHARACTERS = 10


def are_random(one: str, other: str) -> bool:
    """Whether both look drawn from one generator: of one length, noisy, and unlike in many places."""
    if UUID.fullmatch(one) and UUID.fullmatch(other):
        return are_other_uuids(one, other)
    shorter = min(len(one), len(other))
    if (
        shorter < SHORTEST_TOKEN
        or not one.strip(one[0])
        or is_unset(other)
        or not differ_widely(one, other)
        or name_other_types(one, other)
    ):
        return False
    if _HEX.fullmatch(one) and _HEX.fullmatch(other):
        return len(one) == len(other) and not (one + other).replace("-", "").isdigit()
    if abs(len(one) - len(other)) > (shorter // 4 if shorter >= _LONG else 0):
        return False
    if is_words(one) and is_words(other):
        return False
    pieces = len(_SYLLABLE_OR_NUMBER.findall(f"{one} {other}"))
    return len(one + other) / pieces <= 3.4 or all(map(_CONSONANTS.search, (one, other))) or _are_mixed(one, other)


def is_unset(text: str) -> bool:
    """All zeros, as the nil UUID is."""
    return len(text) >= SHORTEST_TOKEN and not text.strip("0-")


def name_other_types(one: str, other: str) -> bool:
    """In an id such as `cus_Bg4i2HLp`, the prefix says what it names and only the rest is drawn."""
    ours, theirs = _TYPED_ID.fullmatch(one), _TYPED_ID.fullmatch(other)
    return ours is not None and theirs is not None and ours[1] != theirs[1]


def looks_drawn(text: str) -> bool:
    """Whether one value would pass for a token: letters and digits in one run, mixed or in great number."""
    if not (SHORTEST_TOKEN <= len(text) <= _LONGEST_CODE and (bare := text.lstrip("#")).isalnum()) or bare.isalpha():
        return False
    return len(bare) > _LONG // 2 or len(_SYLLABLE_OR_NUMBER.findall(bare)) > 2


def are_other_uuids(one: str, other: str) -> bool:
    """A fake may count in UUIDs. But two drawn ones that differ in a single place are one with a slip."""
    if not _TWO_UUIDS.fullmatch(one + other) or is_unset(one) or is_unset(other):
        return False
    both_halves_differ = one[:18] != other[:18] and one[18:] != other[18:]
    return both_halves_differ or len(set(one)) < _DRAWN_UUID_CHARACTERS or sum(map(str.__ne__, one, other)) > 1


def differ_widely(one: str, other: str) -> bool:
    """A typing error or a changed digit does not, and nor does an insertion."""
    needed = max(3, min(len(one), _LONG) // 4)
    if len(one) == len(other):
        return sum(map(str.__ne__, one, other)) >= needed
    start = shared_length(one, other)
    one, other = one[start:][::-1], other[start:][::-1]
    return sum(map(str.__ne__, one, other)) >= needed


def shared_length(one: str, other: str) -> int:
    """How many characters the two start with alike."""
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def is_words(text: str) -> bool:
    return bool(_WORDS.fullmatch(text)) and not _CONSONANTS.search(text) and bool(re.search("[aeiouyAEIOUY]", text))


def from_base64(text: str) -> bytes | None:
    """In either alphabet, with or without padding."""
    if not _BASE64.fullmatch(text):
        return None
    bare = text.rstrip("=")
    try:
        return base64.urlsafe_b64decode(bare.replace("+", "-").replace("/", "_") + "=" * (-len(bare) % 4))
    except binascii.Error:
        return None


def decoded(text: str) -> str | None:
    """The printable text that `text` spells in base64, as cursors and global ids do."""
    data = from_base64(text)
    if data is None or not data.isascii():
        return None
    plain = data.decode()
    return plain if "".join(plain.split()).isprintable() else None


def _are_mixed(one: str, other: str) -> bool:
    """Long runs that have digits among their letters, and not just after them."""
    return len(one) >= 12 and len(re.findall(r"[0-9][A-Za-z]", f"{one} {other}")) >= 2
