"""A multipart body, built from its fields."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import MULTIPART

_HEADER_ESCAPES = {ord('"'): "%22", ord("\r"): "%0D", ord("\n"): "%0A"}


class Part(NamedTuple):
    name: str
    value: str
    file_name: str = ""
    content_type: str = ""


def multipart_body(parts: Iterable[Part]) -> Body:
    texts = [_text(part) for part in parts]
    # A digest of the content is the same in every run, and cannot occur in it.
    boundary = hashlib.sha256(Body("".join(texts)).data).hexdigest()[:32]
    content = "".join(f"--{boundary}\r\n{text}\r\n" for text in texts)
    return Body(f"{content}--{boundary}--\r\n", f"{MULTIPART}; boundary={boundary}")


def _text(part: Part) -> str:
    head = f'Content-Disposition: form-data; name="{part.name.translate(_HEADER_ESCAPES)}"'
    if part.file_name:
        head += f'; filename="{part.file_name.translate(_HEADER_ESCAPES)}"'
    if part.content_type:
        head += f"\r\nContent-Type: {part.content_type.translate(_HEADER_ESCAPES)}"
    return f"{head}\r\n\r\n{part.value}"
