"""The `Location` header, compared by where it leads."""

from __future__ import annotations

import re
from dataclasses import replace
from operator import itemgetter
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from pytest_envfidelity.compare.addresses import are_partners, own_origin
from pytest_envfidelity.compare.differences import contrasted, short
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.redaction.placeholders import bindings, placeholders_in

REDIRECTS = (301, 302, 303, 307, 308)

_ORIGIN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*")
_PLAIN_IN_SEGMENT = "!$&'()*+,;=:@"
_PLAIN_IN_QUERY = "!$'()*,;=:@/?"


def with_plain_locations(scene: Scene) -> Scene:
    """The scene with both targets in one spelling, so that all that differs in them is ids or a fault."""
    live, env = scene.live.header("location"), scene.env.header("location")
    if live is None or env is None:
        return scene
    origin, env_origin = scene.origin, own_origin(scene)
    mount, prefix = scene.live.facts.prefix, scene.env.facts.prefix
    try:
        ours_at, ours = _resolved(live, origin + _under(mount, scene.call.target))
        theirs_at, theirs = _resolved(env, env_origin + _under(prefix, scene.sent.target))
    except ValueError:
        return scene
    are_own = are_partners(scene, ours_at, theirs_at)
    is_moved = _is_under(mount, ours) if mount else not _is_under(prefix, ours)
    if are_own and is_moved and _is_under(prefix, theirs):
        theirs = "/" + (mount + theirs.removeprefix(prefix)).removeprefix("/")
    if are_own or ours_at == theirs_at == origin:
        # Later requests may repeat the header, so it stays as absolute or relative as the application had it.
        ours_at, theirs_at = (origin, env_origin) if _ORIGIN.match(live) else ("", "")
    elif _is_other_scheme(ours_at, origin) and theirs_at == _in_scheme_of(ours_at, env_origin):
        theirs_at = ours_at  # each side sends its client from http to https
    ours, theirs = ours_at + ours, theirs_at + theirs
    if (ours, theirs) == (live, env):
        return scene
    return replace(scene, live=_leading_to(ours, scene.live), env=_leading_to(theirs, scene.env))


def location_difference(reading: Reading, scene: Scene, plain: Scene, tally: Tally) -> Difference | None:
    """`plain` is the scene with plain locations. It is judged, and the other is shown."""
    live, env = scene.live.header("location"), scene.env.header("location")
    if live is None:
        return None
    if env is None:
        if scene.live.status in REDIRECTS and scene.env.status in REDIRECTS:
            return Difference("missing-field", "", short(live), None, "major", "location", values=(live, None))
        return None
    ours, theirs = _without_secrets(plain.live.header("location") or "", plain.env.header("location") or "")
    if reading.same_header(plain, "location", ours, theirs, tally):
        return None
    return contrasted(Difference("value", "", short(live), short(env), "major", "location", values=(live, env)))


def _resolved(location: str, request_url: str) -> tuple[str, str]:
    """The origin, and the rest. Raises ValueError for what is no URL."""
    url = urljoin(request_url, location.strip())
    parts = urlsplit(url)
    path = "/".join(_requoted(segment, _PLAIN_IN_SEGMENT) for segment in parts.path.split("/")) or "/"
    fields = [_requoted(each.replace("+", " "), _PLAIN_IN_QUERY) for each in parts.query.split("&") if each]
    query = "&".join(map("".join, sorted((field.partition("=") for field in fields), key=itemgetter(0))))
    rest = path + (query and f"?{query}") + (parts.fragment and f"#{parts.fragment}")
    return origin_of(url) or (parts.scheme and f"{parts.scheme}:") + (parts.netloc and f"//{parts.netloc}"), rest


def _requoted(text: str, plain: str) -> str:
    return quote(unquote_to_bytes(text.encode("utf-8", "surrogatepass")), plain)


def _is_under(prefix: str, target: str) -> bool:
    return target.startswith(prefix) and target[len(prefix) :][:1] in "/?#"


def _under(prefix: str, target: str) -> str:
    return target if _is_under(prefix, target) else prefix + target


def _in_scheme_of(url: str, origin: str) -> str:
    return f"{url.partition(':')[0]}:{origin.partition(':')[2]}"


def _is_other_scheme(url: str, origin: str) -> bool:
    return url != origin and url == _in_scheme_of(url, origin)


def _leading_to(location: str, answer: Answer) -> Answer:
    headers = tuple((name, location if name.lower() == "location" else value) for name, value in answer.headers)
    return replace(answer, headers=headers)


def _without_secrets(live: str, env: str) -> tuple[str, str]:
    """A value that either side's recorder redacted can only be compared by its presence."""
    ours, theirs = (re.split("([/?&#])", url) for url in (live, env))
    if len(ours) != len(theirs) or not placeholders_in(live + env):
        return live, env
    for at, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if bindings(one, other) or bindings(other, one):
            ours[at] = theirs[at] = "-"
    return "".join(ours), "".join(theirs)
