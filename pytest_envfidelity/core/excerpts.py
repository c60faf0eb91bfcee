"""Two texts, each cut around the first place where they differ. Every output shows a difference through this."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Container

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.tokens import Token, tokens

_BLOCK = 4096
_BEFORE_A_TOKEN = re.compile(r""".*[\n"'<>;=&|{}()\[\]]""", re.DOTALL)
_LONGEST_TOKEN = 200
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs")
_BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0]")
_LOOKS = str.maketrans(
    "\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425\u0405\u0406\u0408"  # Cyrillic
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0455\u0456\u0458\u04bb\u0501"
    "\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7\u03bf\u03bd"  # Greek
    "\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u02bc\u2032\u2044\u2215\u00d7\u0131\u0261",
    "ABEKMHOPCTXSIJaeopcyxsijhdABEZHIKMNOPTYXov-----''''//xig",
)
_MOST_LOOKALIKES = 12


def common_start(live: str | bytes, env: str | bytes) -> int:
    """How many characters or bytes the two share before they part."""
    shortest, at = min(len(live), len(env)), 0
    while at < shortest and live[at : at + _BLOCK] == env[at : at + _BLOCK]:
        at += _BLOCK
    return next((index for index in range(at, shortest) if live[index] != env[index]), shortest)


def parting(live: str, env: str, id_pairs: Container[tuple[str, str]] = ()) -> tuple[int, int]:
    """Where each text parts from the other. Mapped ids, clocks and random words count only if nothing else differs."""
    first = common_start(live, env)
    before = _BEFORE_A_TOKEN.match(live, max(0, first - _LONGEST_TOKEN), first)
    start = before.end() if before else max(0, first - _LONGEST_TOKEN)
    fresh = None
    ends = len(live), len(env)
    theirs = tokens(env, start)
    for one in tokens(live, start):
        other = next(theirs, Token("", "text", ends[1]))
        if one.text != other.text and (one.text, other.text) not in id_pairs:
            shared = common_start(one.text, other.text)
            if not (one.is_fresh and one.kind == other.kind):
                return one.start + shared, other.start + shared
            fresh = fresh or (one.start + shared, other.start + shared)
    rest = next(theirs, None)
    return (ends[0], rest.start) if rest else fresh or (first, first)


def excerpts(
    live: str,
    env: str,
    width: int,
    *,
    mask: Callable[[str], str] = str,
    id_pairs: Container[tuple[str, str]] = (),
    lead: int | None = None,
) -> tuple[str, str]:
    """About `width` units of each, `lead` of them (or half) before the difference, which is made visible.

    `mask` hides credentials. It gets the whole texts, since a cut could part a credential from its name.
    """
    ours, theirs = mask(live), mask(env)
    if ours != theirs:
        places = parting(ours, theirs, id_pairs)
    else:  # only credentials differ
        places = (min(len(mask(live[: common_start(live, env)])), len(ours)) if live != env else 0,) * 2
    is_whole = lead is None and all(cut(text[: width + 1], width) == text for text in (ours, theirs))
    lead = width // 2 if lead is None else lead
    starts = [0 if is_whole or 3 * max(places) <= 4 * lead else max(0, at - lead) for at in places]
    sides = list(zip((ours, theirs), starts, places, strict=True))
    before = ["…" * bool(start) + text[start:at] for text, start, at in sides]
    after = [cut(text[at : start + width + 1], start + width - at) for text, start, at in sides]
    if ours != theirs:
        after = _told_apart(*after, after_space=before[0].endswith(" "))
    return _visible(before[0] + after[0]), _visible(before[1] + after[1])


def value_excerpts(live: Json, env: Json, width: int, mask: Callable[[str], str] = str) -> tuple[str, str]:
    """Those of two JSON values, whose members may come in any order."""
    ours, theirs = (jsonvalue.dumps_text(value, sort_keys=True) for value in (live, env))
    return excerpts(ours, theirs, width, mask=mask)


def _told_apart(live: str, env: str, *, after_space: bool) -> list[str]:
    """Two texts that part at once, with escapes for the first characters if a reader would take them for the same."""
    if after_space and " " in (live[:1], env[:1]):  # a page draws two spaces as one
        return [_escaped(" ") + text[1:] if text.startswith(" ") else text for text in (live, env)]
    looks = [unicodedata.normalize("NFKC", text[:4]).translate(_LOOKS)[:1] for text in (live, env)]
    if looks[0] != looks[1]:
        return [live, env]
    return [
        "".join(char if char.isascii() else _escaped(char) for char in text[:_MOST_LOOKALIKES])
        + text[_MOST_LOOKALIKES:]
        for text in (live, env)
    ]


def _visible(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return "".join(_escaped(char) if _is_invisible(char) else char for char in text)


def _is_invisible(char: str) -> bool:
    return char != " " and (unicodedata.category(char) in _INVISIBLE_CATEGORIES or bool(_BLANKS.match(char)))


def _escaped(char: str) -> str:
    """As JSON spells it."""
    units = char.encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))
