"""What kind of noise lies between two texts, and the pattern that removes just that kind."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_envfidelity.core.patterns import UUID


class Kind(NamedTuple):
    reason: str
    replacement: str
    pattern: str = ""
    """Empty where the pattern is made from the evidence."""
    least_drift: int = 0
    """For a time with a date: the seconds that its rule allows, however well the twin's clock kept step."""


_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK = "the time of the call, in a fixed layout"
_MINUTES, _DAY = 15 * 60, 24 * 3600

KINDS = {
    "origin": Kind("each instance's own address", "<origin>"),
    "iso-time": Kind(
        _CLOCK, r"<date>\1<time>", r"\d{4}-\d\d-\d\d([T ._+])\d\d(?:(?::|%3A|-)\d\d){1,2}(?:\.\d+)?", _MINUTES
    ),
    "mail-time": Kind(_CLOCK, "<time>", rf"[A-Z][a-z]{{2}}, \d\d? {_MONTH} \d{{4}} \d\d:\d\d:\d\d", _MINUTES),
    "uuid": Kind("a generated UUID", "<uuid>", UUID.pattern),
    "date": Kind("the day of the call", "<date>", r"\b\d{4}-\d\d-\d\d\b", _DAY),
    "written-date": Kind("the day of the call", "<date>", rf"\b{_MONTH}[a-z]*\.? \d\d?, \d{{4}}", _DAY),
    "time-of-day": Kind(_CLOCK, "<time>", r"(?<![\d.:])\d\d?(?::\d\d){1,2}(?:\.\d+)?(?: [AaPp]\.?[Mm]\.?)?(?!\d)"),
    "epoch-ms": Kind("the time of the call, in milliseconds", "<epoch-ms>", r"\b[12]\d{12}\b", _MINUTES),
    "epoch": Kind("the time of the call, in seconds", "<epoch>", r"\b[12]\d{9}(?:\.\d+)?\b", _MINUTES),
    "encoded": Kind("an encoded random value", "<encoded>"),
    "token": Kind("a random token of this alphabet and length", "<token>"),
    "number": Kind("a number that each instance counts for itself", "<number>"),
}
"""In the order in which their rules must run: digits go last, once no time or token holds any."""

_RUN = re.compile(r"[A-Za-z0-9]+")
_DIGITS = re.compile(r"[0-9]+")
_ENCODED = re.compile(r"[A-Za-z0-9_+/-]{12,}={0,2}")
_WORD = re.compile(r"[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]+")
_LEAD = re.compile(r"[A-Za-z]{0,24}[^A-Za-z0-9]{0,4}\Z")
_ALPHABETS = ("0-9a-f", "0-9A-F", "0-9a-z", "0-9A-Z", "0-9A-Za-z_-")
"""A few tokens in both cases may happen to hold no - or _, though their alphabet has them."""
_URL_SAFE_RUN = re.compile(r"[A-Za-z0-9_-]+")
_SHORT, _LONG = 6, 16
_UUID_VERSION = 14


@dataclass(frozen=True, slots=True)
class Noise:
    """One pair of differing pieces."""

    kind: str
    live: str
    env: str
    before: str = ""
    """What precedes the piece, as a pattern."""
    after: str = ""


def noise_between(live: str, env: str, origins: tuple[str, str]) -> list[Noise] | None:
    """The pieces in which two texts differ. None if they also differ in a way that has no name."""
    found = []
    if origins[0] != origins[1] and all(origins) and origins[0] in live and origins[1] in env:
        found.append(Noise("origin", *origins))
        live, env = live.replace(origins[0], "<origin>"), env.replace(origins[1], "<origin>")
    for name, kind in KINDS.items():
        if kind.pattern:
            ours, theirs = ([each[0] for each in re.finditer(kind.pattern, text)] for text in (live, env))
            if len(ours) == len(theirs) and ours != theirs:
                found += [Noise(name, one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
                live, env = (re.sub(kind.pattern, kind.replacement, text) for text in (live, env))
    rest = _in_runs(live, env)
    if rest is None:
        rest = _in_url_safe_runs(live, env) or _in_encoded(live, env)
    return None if rest is None else found + rest


def _in_runs(live: str, env: str) -> list[Noise] | None:
    if _RUN.sub("a", live) != _RUN.sub("a", env):
        return None
    found: list[Noise] = []
    for ours, theirs in _differing(_RUN, live, env):
        if _DIGITS.sub("0", ours[0]) == _DIGITS.sub("0", theirs[0]) and len(_DIGITS.findall(ours[0])) == 1:
            found += [
                _number(live, ours.start() + one.start(), one[0], other[0])
                for one, other in _differing(_DIGITS, ours[0], theirs[0])
            ]
        elif _are_tokens(ours[0], theirs[0]):
            found.append(_between_marks("token", ours, theirs))
        else:
            return None
    return found


def _in_url_safe_runs(live: str, env: str) -> list[Noise] | None:
    """Short tokens with a - or _ somewhere in them."""
    if _URL_SAFE_RUN.sub("a", live) != _URL_SAFE_RUN.sub("a", env):
        return None
    found = [_between_marks("token", *pair) for pair in _differing(_URL_SAFE_RUN, live, env)]
    fitting = all(_SHORT <= len(each.live) == len(each.env) < _LONG for each in found)
    return found if fitting and all(_has_mixed_run(each.live + "-" + each.env) for each in found) else None


def _in_encoded(live: str, env: str) -> list[Noise] | None:
    """Base64 holds punctuation, so its runs of letters and digits do not line up."""
    if _ENCODED.sub("", live) != _ENCODED.sub("", env) or len(_ENCODED.findall(live)) != len(_ENCODED.findall(env)):
        return None
    found = [_between_marks("encoded", *pair) for pair in _differing(_ENCODED, live, env)]
    return found if all(_has_random_run(each.live) and _has_random_run(each.env) for each in found) else None


def _between_marks(kind: str, ours: re.Match[str], theirs: re.Match[str]) -> Noise:
    before, after = ours.string[max(ours.start() - 1, 0) : ours.start()], ours.string[ours.end() : ours.end() + 1]
    return Noise(kind, ours[0], theirs[0], _behind(before), f"(?={re.escape(after)})" if after else "$")


def _differing(pattern: re.Pattern[str], live: str, env: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    pairs = zip(pattern.finditer(live), pattern.finditer(env), strict=True)
    return ((ours, theirs) for ours, theirs in pairs if ours[0] != theirs[0])


def _number(text: str, start: int, live: str, env: str) -> Noise:
    lead = _LEAD.search(text[max(start - 28, 0) : start])
    return Noise("number", live, env, _behind(lead[0] if lead else ""), "$" if text == live else "")


def _behind(text: str) -> str:
    return f"(?<={re.escape(text)})" if text else "^"


def _are_tokens(ours: str, theirs: str) -> bool:
    fitting = len(ours) == len(theirs) >= 4 or min(len(ours), len(theirs)) >= _LONG
    return fitting and not (_WORD.fullmatch(ours) and _WORD.fullmatch(theirs))


def _has_mixed_run(text: str) -> bool:
    return any(run.lower() != run != run.upper() and not _WORD.fullmatch(run) for run in _RUN.findall(text))


def _has_random_run(text: str) -> bool:
    return any(len(run) >= 8 and not _WORD.fullmatch(run) for run in _RUN.findall(text))


def pattern_for(kind: str, seen: Sequence[Noise], *, ids: bool, is_counted: bool) -> str:
    """The narrowest pattern for all of `seen`. With `ids`, each match must be one of a known pair of ids.

    A number that `is_counted` grows without end. Any other keeps its size, give or take a digit.
    """
    pieces = sorted({piece for each in seen for piece in (each.live, each.env)})
    core, places = KINDS[kind].pattern, {(each.before, each.after) for each in seen}
    if kind == "origin":
        core = f"(?:{'|'.join(map(re.escape, reversed(pieces)))})"
    elif kind == "number":
        lengths = [len(piece) for piece in pieces]
        core = r"\d+" if is_counted else rf"\d{{{max(min(lengths) - 1, 1)},{max(lengths) + 1}}}(?!\d)"
    elif kind == "uuid" and not ids:
        versions = "".join(sorted({piece[_UUID_VERSION] for piece in pieces}))
        core = f"(?=.{{{_UUID_VERSION}}}[{versions}]){core}" if len(versions) == 1 else f"(?!0{{8}}-){core}"
    elif kind == "encoded":
        core = f"[A-Za-z0-9_+/-]{_lengths({len(piece.rstrip('=')) for piece in pieces})}={{0,2}}"
    elif kind == "token":
        alphabet = next(each for each in _ALPHABETS if re.fullmatch(f"[{each}]*", "".join(pieces)))
        if alphabet == _ALPHABETS[-1] and min(map(len, pieces)) >= _LONG and not ids:
            alphabet = "0-9A-Za-z_+/-"  # it may be base64
        core = f"[{alphabet}]{_lengths({len(piece) for piece in pieces})}"
        if min(map(len, pieces)) >= _SHORT and not ids:
            core = f"(?!0+(?![0-9A-Za-z])){core}"  # all zeros is what a stub gives
    if ids:
        # Holding to the pairs is narrower than any neighbourhood.
        return f"(?P<id>{core})" if kind != "token" else rf"(?<![0-9A-Za-z])(?P<id>{core})(?![0-9A-Za-z])"
    return _one_of({before for before, _ in places}) + core + _one_of({after for _, after in places})


def _lengths(lengths: set[int]) -> str:
    least, most = min(lengths), max(lengths)
    if least == most:
        return f"{{{least}}}"
    return f"{{{least * 3 // 4},{most * 4 // 3}}}" if least >= _LONG else f"{{{least},{most}}}"


def _one_of(choices: set[str]) -> str:
    if "" in choices:
        return ""
    return choices.pop() if len(choices) == 1 else f"(?:{'|'.join(sorted(choices))})"
