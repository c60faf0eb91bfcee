"""Headers that vouch for a request's body, which has other bytes once it holds the environment's ids."""

from __future__ import annotations

import base64
import hashlib
import zlib
from dataclasses import replace

from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.redaction.placeholders import REDACTED, is_placeholder

_CHECKSUM = "x-amz-checksum-"
_NOT_COMPUTED = ("crc32c", "crc64nvme")
"""The standard library has neither, and a server takes a request without them."""


def with_fresh_checksums(call: Call, recorded: Call) -> Call:
    """An unchanged body keeps its own, since a probe may send a wrong one on purpose. A redacted one has lost it."""
    is_unchanged = call.body is recorded.body or call.body.data == recorded.body.data
    if is_unchanged and REDACTED.encode() not in call.body.data:
        return call
    fresh = ((name, _fresh(name.lower(), value, call.body.data)) for name, value in call.headers)
    headers = tuple((name, value) for name, value in fresh if value is not None)
    return call if headers == call.headers else replace(call, headers=headers)


def _fresh(name: str, value: str, data: bytes) -> str | None:
    if name == "x-amz-content-sha256":
        is_digest = value.isalnum() or is_placeholder(value)  # or a word such as UNSIGNED-PAYLOAD
        return hashlib.sha256(data).hexdigest() if is_digest else value
    algorithm = "md5" if name == "content-md5" else name.removeprefix(_CHECKSUM) if name.startswith(_CHECKSUM) else ""
    if algorithm == "crc32":
        return base64.b64encode(zlib.crc32(data).to_bytes(4)).decode()
    if algorithm in ("md5", "sha1", "sha256"):
        return base64.b64encode(hashlib.new(algorithm, data, usedforsecurity=False).digest()).decode()
    return None if algorithm in _NOT_COMPUTED else value
