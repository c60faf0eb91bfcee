"""The secret part of a named value: what follows `Bearer`, and each cookie's value."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator

from pytest_envfidelity.core.signatures import CREDENTIAL, signed_header
from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.judging import looks_random
from pytest_envfidelity.redaction.names import Names, Rank, describes

SCHEME = re.compile(r"(?i:bearer|basic|token|digest|jwt|api-?key|oauth|negotiate|ntlm|dpop) +(?=\S)")

_ANY_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9-]{1,24} +(?=\S)")
_COOKIE = re.compile(r'(?:^|[;\n])\s*+(?:(?P<name>[^=;\s]*+)\s*+=\s*+)?"?(?P<value>[^;\n]*)')
_SESSION_COOKIE = re.compile(r"sess|sid$|remember|auth|login|logged", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"(?i)path|domain|expires|max-age|samesite|priority|version|comment|secure|httponly|partitioned"
)
_PARAMETER = re.compile(r'(?P<name>[\w-]++)="?(?P<value>[^",\s]+)')


def narrowed(find: Find, names: Names) -> Iterator[Find]:
    """`find.value` must be spelled as in the text."""
    name = find.name.lower()
    if find.rank in (Rank.KEPT, Rank.POSITION, Rank.NAMED):
        yield find
    elif name.endswith(("cookie", "cookies")) and ("=" in find.value.rstrip("=") or find.rank is Rank.USED):
        yield from _cookies(find, names)
    elif signed := signed_header(find.value):
        yield from (_part(find, *span) for span in signed.spans())
    elif scoped := CREDENTIAL.fullmatch(find.value):
        yield from [_part(find, *scoped.span("key"))] if scoped["key"] else ()
    elif scheme := (_ANY_SCHEME if find.rank is Rank.USED and "auth" in name else SCHEME).match(find.value):
        rest = find.value[scheme.end() :]
        is_prose = find.rank is not Rank.USED and (rest.isalpha() or " " in rest) and "=" not in rest
        rank = max(find.rank, Rank.CERTAIN)
        yield find if is_prose else find._replace(start=find.start + scheme.end(), value=rest, rank=rank)
    else:
        yield find


def _part(signed: Find, start: int, end: int) -> Find:
    """The scope of a signed request stays. A key such as `testing` is no secret wherever else that word stands."""
    value = signed.value[start:end]
    rank = Rank.USED if looks_random(value, 16) else Rank.PRIVATE
    return signed._replace(start=signed.start + start, end=signed.start + end, value=value, rank=rank)


def _cookies(header: Find, names: Names) -> Iterator[Find]:
    for cookie in _COOKIE.finditer(header.value):
        name, value = cookie["name"] or "", cookie["value"].rstrip().removesuffix('"')
        is_attribute = cookie.start() and "set" in header.name.lower() and _ATTRIBUTE.fullmatch(name or value)
        if value in ("", "deleted") or is_attribute:
            continue
        rank = names.rank(name)
        if rank is not Rank.KEPT:
            # Any other may be an id or a setting that also stands in the application's data.
            opens = Rank.MAYBE <= rank <= Rank.SURE or _SESSION_COOKIE.search(name)
            is_flag = len(value) < 4 or (value.isalpha() and describes(name))
            is_made_up = looks_random(value, 16) and not describes(name)
            rank = Rank.USED if (opens and not is_flag) or is_made_up else Rank.PRIVATE
        start = header.start + cookie.start("value")
        yield Find(start, start + len(value), value, rank, name)


def secrets_within(credential: str) -> Iterator[str]:
    """What a server may repeat of one: the password in a `Basic` login, or the token in `token="..."`."""
    for parameter in _PARAMETER.finditer(credential) if not credential.startswith("$") else ():
        if looks_random(parameter["value"]) and not describes(parameter["name"]):
            yield parameter["value"]
    try:
        user, colon, password = base64.b64decode(credential, validate=True).decode().partition(":")
    except ValueError:
        return
    if colon and '"' not in user:  # or it is JSON
        yield from filter(None, [password, user * looks_random(user, 16)])
