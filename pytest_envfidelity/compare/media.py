"""Families of media types: a client that reads one member of a family reads the others."""

from __future__ import annotations

from pytest_envfidelity.compare.differences import short
from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.body import media_type_of
from pytest_envfidelity.core.messages import Answer

_FAMILY_OF_SUBTYPE = {
    "json": "json",
    "ndjson": "json lines",
    "jsonl": "json lines",
    "jsonlines": "json lines",
    "xml": "xml",
    "html": "html",
    "yaml": "yaml",
    "javascript": "javascript",
    "ecmascript": "javascript",
    "event-stream": "event-stream",
    "zip-compressed": "zip",
}


def family_of(media_type: str) -> str:
    """`application/problem+json` is `json`, `text/csv` is `text`, and `application/pdf` is `pdf`."""
    major, _, subtype = media_type.partition("/")
    subtype = subtype.removeprefix("x-")
    if subtype == "xhtml+xml":
        return "html"
    if subtype.startswith("amz-json"):
        return "json"
    syntax = subtype.rpartition("+")[2]
    return _FAMILY_OF_SUBTYPE.get(syntax) or (syntax if major == "application" else major)


def media_type_difference(scene: Scene) -> Difference | None:
    """Servers label an empty body at random, and bodies of two kinds are a difference already."""
    live, env = scene.live, scene.env
    kind = live.body.kind
    if scene.call.method != "HEAD" and (env.body.kind == "none" or kind not in (env.body.kind, "unknown")):
        return None
    ours, theirs = _stated(live), _stated(env)
    if theirs == "application/json" and env.header("content-type") is None:
        return None  # `Answer.json` gives this label unasked
    if ours is None or theirs is None or ours == theirs or family_of(ours) == family_of(theirs):
        return None
    return Difference("value", "", short(ours), short(theirs), "major", "content-type", values=(ours, theirs))


def _stated(answer: Answer) -> str | None:
    """Where a server's headers were recorded and name no type, the body's label is the recorder's guess."""
    header = answer.header("content-type")
    return answer.body.media_type if header is None and answer.header("date") is None else media_type_of(header)
