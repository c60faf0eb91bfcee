"""Signed requests, as cloud services take them: a key, a scope that says which service is meant, and a signature."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_envfidelity.core.forms import URLENCODED
from pytest_envfidelity.core.messages import Call, find_header
from pytest_envfidelity.core.urls import Pairs

CREDENTIAL = re.compile(r"(?P<key>[^/%,\s]*+)(?P<scope>(?:/|%2[Ff])\d{4}-?\d\d-?\d\d(?:/|%2[Ff])[^,\s]+_request)")
"""`KEY/20260302/eu-west-1/queues/aws4_request`."""

_HEADERS = (
    re.compile(rf"[\w-]+ +Credential={CREDENTIAL.pattern}(?:.*?Signature=(?P<signature>[^,\s]*))?"),
    re.compile(r"AWS +(?P<key>[^:\s]*):(?P<signature>\S*)"),
)
_IN_FIELDS = re.compile(rb"(?i)(?:^|&)(?:x-(?:amz|goog)-credential|awsaccesskeyid|googleaccessid)=")


class Signed(NamedTuple):
    """Where the two secrets stand in an Authorization header."""

    key: tuple[int, int]
    signature: tuple[int, int] | None

    def spans(self) -> Iterator[tuple[int, int]]:
        return (span for span in self if span and span[0] < span[1])


def signed_header(value: str) -> Signed | None:
    for pattern in _HEADERS:
        if found := pattern.match(value):
            return Signed(found.span("key"), None if found["signature"] is None else found.span("signature"))
    return None


def had_signed_header(call: Call) -> bool:
    """Recorders drop or mask Authorization, and leave the headers that are sent only along with it."""
    return call.header("x-amz-date") is not None or call.header("x-amz-content-sha256") is not None


def has_signed_fields(call: Call) -> bool:
    """A presigned URL, or a form with its key beside its other fields."""
    form = call.body.data if call.body.media_type == URLENCODED else b""
    return bool(_IN_FIELDS.search(call.query_string.encode("utf-8", "replace")) or _IN_FIELDS.search(form))


def is_signed(call: Call, credentials: Pairs) -> bool:
    header = find_header(credentials, "authorization")
    return bool(header and signed_header(header.strip())) or had_signed_header(call) or has_signed_fields(call)
