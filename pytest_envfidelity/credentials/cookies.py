"""Cookies as headers spell them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import unquote

from pytest_envfidelity.core.messages import Answer

_EXPIRED = re.compile(r";\s*(?:max-age=(?:0+|-\d+)\s*(?:;|$)|expires=[^;]*\b19\d\d\b)", re.IGNORECASE)


def sent_cookies(header: str) -> dict[str, str]:
    pairs = (cookie.strip().partition("=") for cookie in header.split(";"))
    return {name: value for name, equals, value in pairs if equals}


def cookie_header(cookies: Mapping[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


def set_cookies(answer: Answer) -> dict[str, str]:
    """The value of a cookie that the answer deletes is empty."""
    cookies = {}
    for header, lines in answer.headers:
        if header.lower() == "set-cookie":
            for line in lines.splitlines():  # some browsers export them all as one header
                for name, value in sent_cookies(line.partition(";")[0]).items():
                    cookies[name] = "" if _EXPIRED.search(line) or value == '""' else value
    return cookies


def decoded(value: str) -> str:
    """As a page's script reads it."""
    return unquote(value.strip('"'))
