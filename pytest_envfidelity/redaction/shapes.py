"""Secrets and personal data that their own spelling gives away."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Rank

_PREFIXED_KEY = (
    r"(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|sa)[-_]|xox[abeprs]-|xapp-|npm_|pypi-Ag"
    r"|hf_|shp(?:at|ss|ca)_|do[por]_v1_|dckr_pat_|hv[sb]\.|ya29\.|GOCSPX-|AIza|sq0(?:atp|csp)-|lin_api_|sk-)"
    r"(?=[\w-]{0,80}?[0-9A-Z])(?=[\w-]{0,80}?[A-Za-z0-9]{10})[\w-]{16,}+"
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+|A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"
)
_JWT = r"eyJ[\w-]{8,}+\.[\w-]*+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?"
_PASSWORD_HASH = r"(?:\$(?:2[abxy]|argon2(?:id|i|d)|[156y]|scrypt|pbkdf2[\w-]*)|pbkdf2_sha\d+)\$[\w$./+=,-]{20,}+"
_IN_A_SENTENCE = (
    r"""\b(?<!age )(?i:token|password|secret|api key)(?: [a-z]{2,10}:|:)?(?:[ '"`]|</?\w{1,9}>){1,8}+"""
    r"(?![0-9a-f]{8}-)([\w+/-]{16,}+=*)"
)
_END = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_SHAPES = [
    # What the text must hold for the pattern to be worth a try; the pattern, whose group is the secret; its rank.
    ("", rf"(?<![A-Za-z0-9_-])({_PREFIXED_KEY})", Rank.CERTAIN),
    ("eyJ", rf"(?<![A-Za-z0-9])({_JWT})", Rank.CERTAIN),
    ("$", rf"({_PASSWORD_HASH})", Rank.CERTAIN),
    (":AA", r"(?<![0-9])([0-9]{8,10}:AA[\w-]{30,}+)", Rank.CERTAIN),
    (
        "PRIVATE KEY",
        rf"(-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:[\w\s+/=:,.\\]|-(?!--))*+(?:{_END})?)",
        Rank.CERTAIN,
    ),
    ("@", r"""://[^\s/:"'<>?#]*+:([^\s/"'<>]{1,200})@(?=[\w\[])""", Rank.CERTAIN),
    ("@", r"://([\w-]{16,}+)(?::[\w-]*+)?@", Rank.MAYBE),
    ("earer ", r"\b[Bb]earer ([\w.~+/-]*[\w~+/-]=*)", Rank.MAYBE),
    ("Basic ", r"\bBasic ([A-Za-z0-9+/]++=*)", Rank.MAYBE),
    (" ", _IN_A_SENTENCE, Rank.MAYBE),
    ("</", _IN_A_SENTENCE, Rank.MAYBE),
    ("curl ", r""" (?:-u|--user)[ =]["']?[^\s:"']*+:([^\s"']++)""", Rank.CERTAIN),
    ("hook", r"(?://hooks\.[\w.-]++(?:/[\w-]++){1,5}|/webhooks/[0-9]{10,})/([\w-]{20,}+)", Rank.MAYBE),
    (
        "/",
        r"/(?:[a-z]{1,12}[_-])?(?:reset|verify|confirm|activate|magic|login|signin|invite|unsubscribe)(?:[_-][a-z]{1,12})?/(?:\w{1,8}/)?"
        r"(?![0-9a-f]{8}-[0-9a-f]{4}-)([\w-]{20,}+)",
        Rank.MAYBE,
    ),
]
_PATTERNS = [(hint, re.compile(pattern, re.ASCII), rank) for hint, pattern, rank in _SHAPES]
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@(?![0-9]x\.)(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,}")
_CARD = re.compile(r"(?<![\w.-])(?:[2-6][0-9]{12,18}|[2-6][0-9]{3}(?:[ -][0-9]{3,6}){2,4})(?![\w-]|\.[0-9])")


def shapes_in(text: str) -> Iterator[Find]:
    for hint, pattern, rank in _PATTERNS:
        if hint in text:
            for found in pattern.finditer(text):
                yield Find(*found.span(1), found[1], rank)


def emails_in(text: str) -> Iterator[Find]:
    for found in _EMAIL.finditer(text) if "@" in text else ():
        is_login = "://" in text[max(0, found.start() - 60) : found.start()].rpartition(" ")[2] and (
            text[found.start() - 1] == ":"
        )
        if not is_login:  # as in postgres://app:password@db.example
            yield Find(*found.span(), found[0].lower(), Rank.PRIVATE, kind="email")


def cards_in(text: str) -> Iterator[Find]:
    for found in _CARD.finditer(text):
        digits = re.sub(r"[ -]", "", found[0])
        if 13 <= len(digits) <= 19 and _passes_luhn(digits):
            yield Find(*found.span(), digits, Rank.PRIVATE, kind="card")


def _passes_luhn(digits: str) -> bool:
    weighted = (int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in weighted) % 10 == 0
