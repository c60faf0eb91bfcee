"""A placeholder stands for a secret that was not kept, so it agrees with whatever the other side has in its place."""

from __future__ import annotations

import re
from itertools import pairwise

from pytest_envfidelity.redaction.placeholders import PLACEHOLDER, REDACTED, bindings

_SECRET = r"[^\s\"'<>&;,]+"
_LEAD = re.compile(r"(?:(?<!\w)|(?=\W))[^0-9]{1,24}\Z")  # whole words only: not the end of a random value


def masked(live: str, env: str) -> tuple[str, str]:
    """Both texts with one plain word wherever either has a placeholder."""
    if REDACTED in live:
        env = _masked_like(live, env)
    elif REDACTED in env:
        live = _masked_like(env, live)
    return PLACEHOLDER.sub(REDACTED, live), PLACEHOLDER.sub(REDACTED, env)


def _masked_like(redacted: str, actual: str) -> str:
    if bindings(redacted, actual) is not None:
        return redacted
    # The text around the secrets differs, perhaps in ids alone. Each secret then follows the same few characters.
    pieces, position, around = [], 0, PLACEHOLDER.split(redacted)
    for before, after in pairwise(around):
        lead = _LEAD.search(before, max(len(before) - 24, 0))
        ending = rf"?(?={re.escape(after[0])})" if after else ""
        found = re.compile(f"{re.escape(lead[0]) if lead else ''}({_SECRET}{ending})").search(actual, position)
        if found is None:
            return actual
        pieces += [actual[position : found.start(1)], REDACTED]
        position = found.end()
    return "".join([*pieces, actual[position:]])
