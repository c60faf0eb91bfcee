"""What counts as a credential, and how it is hidden."""

from __future__ import annotations

import re
from functools import lru_cache

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import Pairs

REDACTED = "REDACTED"

_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z0-9])(?=[A-Z])")
_SECRET = re.compile(
    r"password|passwd|passphrase|secret|credential|authorization|cookie|csrf|xsrf"
    r"|(?:api|access|private|master|admin|auth|client|signing|license|subscription)_?key(?!_id)"
    r"|session_?(?:id|key)|(?:^|_)(?:pwd|jwt|bearer|otp|signature)(?:_|$)|(?:^|_)(?:auth|pass|session)$|token(?!s|iz|_type)"
    r"|(?:^|access_|refresh_|auth_|api_)tokens$"
)
# These tokens name a place in a list or a version; they open no door, and calls need them.
_POSITION = re.compile(r"page|paging|pagination|next|prev|cursor|continuation|sync|skip|delta|idempotency")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a header, member or query value of this name is likely to hold a credential."""
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    if _POSITION.search(words):
        words = words.replace("token", "")
    return bool(_SECRET.search(words))


@lru_cache(maxsize=1024)
def is_credential_header(name: str) -> bool:
    return is_secret_name(name) and not name.lower().startswith("access-control-")


def without_credentials(headers: Pairs) -> Pairs:
    return tuple([header for header in headers if not is_credential_header(header[0])])


def redact_headers(headers: Pairs) -> Pairs:
    return tuple((name, REDACTED if is_credential_header(name) else value) for name, value in headers)


def mask(value: Json, secret: bool = False) -> Json:
    """A copy in which all text and numbers under credential-like names are hidden, or all of them if `secret`."""
    if isinstance(value, dict):
        return {key: mask(member, secret or is_secret_name(key)) for key, member in value.items()}
    if isinstance(value, list):
        return [mask(item, secret) for item in value]
    return REDACTED if secret and value is not None and not isinstance(value, bool) else value
