"""A page's static files, which say nothing about the application's behaviour."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.origin import is_json_like, is_json_type

_FILE = re.compile(
    r"\.(?:[cm]?js|css|(?:[cm]?js|css)\.map|wasm|webmanifest|woff2?|[ot]tf|eot|a?png|jpe?g|gif|webp|avif|svg|ico|bmp)\Z",
    re.IGNORECASE,
)
_CODE_OR_FONT = re.compile(r".*(?:(?:java|ecma)script|font|/css$|/wasm$|/manifest\+json$)")
_UNLABELLED = (None, "text/plain", "application/octet-stream", "binary/octet-stream")
_DESTINATIONS = word_set("script style font image manifest worker sharedworker serviceworker")
"""What a browser's `Sec-Fetch-Dest` says when a page loads a part of itself."""
_FOLDERS = word_set("static _static assets dist node_modules locales i18n")
_API_ROOT = re.compile(r"apis?|v\d+")
_SHORTEST_COPY = 16
"""Fewer bytes could occur in a request by chance."""


def has_asset_name(path: str) -> bool:
    return _FILE.search(path) is not None


def in_static_folder(call: Call) -> bool:
    """`/assets/i18n/en.json`, but neither `/assets/7` nor `/api/assets/7.json`."""
    *folders, name = call.segments
    first = next((each for each in folders if each in _FOLDERS or _API_ROOT.fullmatch(each)), None)
    return first in _FOLDERS and "." in name


def looks_static(call: Call, answer: Answer | None) -> bool:
    """Whether it reads a script, style, font or image, going by this exchange alone."""
    if call.method not in ("GET", "HEAD"):
        return False
    media_type, is_file = answer.body.media_type if answer else None, has_asset_name(call.path)
    if is_json_type(media_type) and not is_file and not call.path.endswith("manifest.json"):
        return False
    if any(name in ("callback", "jsonp") for name, _ in call.query):  # data in the guise of a script
        return False
    if call.header("sec-fetch-dest") in _DESTINATIONS:
        return True
    if _CODE_OR_FONT.match(media_type or ""):
        return is_file or not (answer and is_json_like(answer.body))  # some APIs label their JSON text/javascript
    if (media_type or "").startswith("image/"):  # `/charts/7` is drawn on request, unless a page embeds it
        return is_file or in_static_folder(call) or (call.header("accept") or "").startswith("image/")
    # `/packages/vue.js` may be a page or an entity. A missing or moved file keeps no label of its own.
    return is_file and (media_type in _UNLABELLED or not answer or answer.status >= 300 or call.path.endswith(".map"))


def static_assets(exchanges: Sequence[Exchange], is_api_route: Callable[[Call], bool]) -> frozenset[int]:
    """The ordinals of the exchanges that look static, but for what an API route returns or these calls wrote."""
    static = {each.ordinal for each in exchanges if each.call and looks_static(each.call, each.answer)}
    if not static:
        return frozenset()
    roots = {_root(each.call) for each in exchanges if each.call and each.ordinal not in static and _is_data(each)}
    written = bytearray()
    before: dict[str, Answer | None] = {}
    assets = set()
    for exchange in exchanges:
        call, answer = exchange.call, exchange.answer
        if call and call.method not in SAFE_METHODS:
            written += b"\0".join(_traces(call, answer))
        elif call and exchange.ordinal in static and not (is_api_route(call) or _is_below(call, roots)):
            # An error report may name a script that the page had loaded before, and that stays as it was.
            is_unchanged = _is_unchanged(before.get(call.path), answer)
            if is_unchanged or not _was_written(call, answer, written):
                assets.add(exchange.ordinal)
                before.setdefault(call.path, answer)
    return frozenset(assets)


def _is_data(exchange: Exchange) -> bool:
    call, answer = exchange.call, exchange.answer
    if call is None or in_static_folder(call):
        return False
    return is_json_like(answer.body) if answer else call.method not in SAFE_METHODS


def _root(call: Call) -> tuple[str, ...]:
    """Where the API that this call uses begins: `/shop/api` for `/shop/api/cart`, and `/users` for `/users/7`."""
    for index, segment in enumerate(call.segments):
        if _API_ROOT.fullmatch(segment):
            return call.segments[: index + 1]
        if not segment or any(map(str.isdigit, segment)):
            return call.segments[:index]
    return call.segments


def _is_below(call: Call, roots: set[tuple[str, ...]]) -> bool:
    if in_static_folder(call) and not call.segments[-2].isdigit():
        return False
    segments = call.segments
    return segments[0] in ("api", "apis") or any(segments[:length] in roots for length in range(1, len(segments) + 1))


def _traces(call: Call, answer: Answer | None) -> Iterator[bytes]:
    """Where a write may name or hold a file. A page that comes back names every script of the site."""
    yield _encoded(decode_segment(call.target))
    yield call.body.data
    if answer:
        yield _encoded(answer.header("location") or "")
        if answer.body.media_type != "text/html":
            yield answer.body.data
    yield b""


def _was_written(call: Call, answer: Answer | None, written: bytearray) -> bool:
    name, content = call.segments[-1], answer.body.data if answer else b""
    if name and any(_is_named(_encoded(spelling), written) for spelling in {name, decode_segment(name)}):
        return True
    return len(content) >= _SHORTEST_COPY and content in written


def _is_named(name: bytes, written: bytearray) -> bool:
    return name in written and re.search(rb"(?<![\w.-])" + re.escape(name) + rb"(?![\w-])", written) is not None


def _is_unchanged(first: Answer | None, again: Answer | None) -> bool:
    if first is None or again is None:
        return False
    return again.status == 304 or (first.status, first.body.data) == (again.status, again.body.data)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
