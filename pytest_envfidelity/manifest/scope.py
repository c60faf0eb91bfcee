"""Which part of a recording is the application: its origins, less its static assets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import SAFE_METHODS, Answer, Call
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.recording.assets import has_asset_name, in_static_folder, looks_static, static_assets
from pytest_envfidelity.recording.hosts import with_hosts
from pytest_envfidelity.recording.model import Recording
from pytest_envfidelity.recording.origin import primary_origin
from pytest_envfidelity.recording.prefixes import STRIP_PREFIX, has_prefix, parse_prefixes, without_prefixes
from pytest_envfidelity.recording.sites import origin_pattern, site_of

_PAGE_TYPES = ("text/html", "application/xhtml+xml")


class _Use(NamedTuple):
    call: Call
    answer: Answer | None


_Uses = dict[str, list[_Use]]
"""By origin."""


class Guide:
    """What is known of the application before a file is read: a manifest, and recordings whose origin is settled."""

    def __init__(self, recordings: Sequence[Recording] = (), manifest: Manifest | None = None) -> None:
        self.recordings, self.manifest = recordings, manifest

    @cached_property
    def _routes(self) -> Manifest:
        return self.manifest or infer_manifest(self.recordings)

    def origins_in(self, uses: _Uses) -> list[str]:
        """The known origin if it has API calls, or else those with a call that fits a route, or else the known one."""
        api = _where(uses, _is_api_call)
        return (
            self._known(api)
            or list(_where(api, lambda use: self._routes.match(use.call) is not None))
            or self._known(uses)
        )

    def all_origins_in(self, uses: _Uses) -> set[str]:
        """The known origins, and those that fit a manifest's routes, since a manifest names only one."""
        routes = self.manifest
        fitting = _where(uses, lambda use: routes.match(use.call) is not None) if routes else {}
        return {*self._known(uses), *fitting}

    def _known(self, origins: Collection[str]) -> list[str]:
        written = self.manifest.origin.strip() if self.manifest else ""
        stated = {origin_of(start + written) for start in (("",) if "://" in written else ("http://", "https://"))}
        recorded = {origin for recording in self.recordings for origin in recording.origins}
        return [each for each in origins if each in stated] or [each for each in origins if each in recorded]


@dataclass(frozen=True)
class Scope:
    """How a run tells the application from the rest of what a browser or a proxy recorded."""

    origins: tuple[str, ...] = ()
    """The values of --env-origin."""
    as_rea: bool = False
    """REA takes the origin with the most JSON answers, as the reader does, and compares assets too."""
    prefixes: tuple[str, ...] = ()
    """The values of --env-strip-prefix."""

    def choose(
        self, recordings: Sequence[Recording], manifest: Manifest | None = None, *, led_by_first: bool = False
    ) -> list[Recording]:
        """The recordings, each with its application. `led_by_first` lets a capture guide the probes behind it."""
        chosen = self._choose(list(map(self._stripped, recordings)), manifest, led_by_first)
        if self.prefixes and chosen and not any(map(has_prefix, chosen)):
            cause = f"no path of the application in {chosen[0].path.name} starts with {' or '.join(self.prefixes)}"
            raise InputError(STRIP_PREFIX, cause, "Give whole segments, as they were recorded.")
        return list(map(self._with_hosts, chosen))

    def _choose(self, recordings: list[Recording], manifest: Manifest | None, led_by_first: bool) -> list[Recording]:
        if not (self.origins and recordings):
            first = [self._unnamed(each, Guide((), manifest)) for each in recordings[: int(led_by_first)]]
            guide = Guide(first, manifest)
            return [*first, *(self._unnamed(each, guide) for each in recordings[len(first) :])]
        named = [self._named(each) for each in recordings]
        if not any(named):
            raise _not_named(recordings[0])
        guide = Guide([each for each in named if each], manifest)
        return [found or _alike(each, guide) for found, each in zip(named, recordings, strict=True)]

    def choose_like(self, recording: Recording, models: Sequence[Recording]) -> Recording:
        """A second recording of the application in `models`, perhaps from other hosts."""
        recording = self._stripped(recording)
        return self._with_hosts(self._named(recording) or self._unnamed(recording, Guide(models)))

    def without_assets(self, recording: Recording, manifest: Manifest) -> Recording:
        if self.as_rea or recording.is_cassette:
            return recording
        return replace(recording, assets=static_assets(recording.own, lambda call: _is_route(call, manifest)))

    def _stripped(self, recording: Recording) -> Recording:
        return without_prefixes(recording, parse_prefixes(self.prefixes)) if self.prefixes else recording

    def _with_hosts(self, recording: Recording) -> Recording:
        return with_hosts(recording, origin_pattern(self.origins, only_subdomains=True))

    def _named(self, recording: Recording) -> Recording | None:
        pattern = origin_pattern(self.origins)
        origins = [origin for origin in recording.recorded_origins if pattern and pattern.fullmatch(origin)]
        return _with_origins(recording, origins) if origins else None

    def _unnamed(self, recording: Recording, guide: Guide) -> Recording:
        if self.as_rea or len(recording.recorded_origins) < 2:
            return recording
        uses = _uses(recording)
        if recording.is_cassette:
            return _with_origins(recording, guide.all_origins_in(uses) or uses)
        left = guide.origins_in(uses)
        if len(left) != 1:
            left = _of_the_page(uses, left)
        if len(left) > 1:
            raise _undecided(recording, left)
        return _with_origins(recording, left or [_busiest(recording, _where(uses, _is_page) or uses)])


def has_api_calls(recording: Recording) -> bool:
    """Whether the application shows more in it than pages and assets."""
    return any(_is_api_call(_Use(call, answer)) for _, call, answer in recording.answered)


def _alike(recording: Recording, guide: Guide) -> Recording:
    """--env-origin names nothing in this file, which may yet come from another host of the same application."""
    left = guide.origins_in(_uses(recording))
    if len(left) != 1:
        raise _not_named(recording)
    return _with_origins(recording, left)


def _with_origins(recording: Recording, origins: Collection[str]) -> Recording:
    first = _busiest(recording, origins)
    return replace(recording, origin=first, further_origins=tuple(sorted(set(origins) - {first})))


def _busiest(recording: Recording, origins: Collection[str]) -> str:
    return primary_origin([exchange for exchange in recording.exchanges if exchange.origin in origins])


def _uses(recording: Recording) -> _Uses:
    uses: _Uses = defaultdict(list)
    for exchange in recording.exchanges:
        if exchange.call and exchange.origin:
            uses[exchange.origin].append(_Use(exchange.call, exchange.answer))
    return uses


def _where(uses: _Uses, holds: Callable[[_Use], bool]) -> _Uses:
    return {origin: kept for origin, all_of_them in uses.items() if (kept := list(filter(holds, all_of_them)))}


def _api_calls(uses: _Uses) -> _Uses:
    """An origin that never answered, such as a blocked tracker, counts only in a file of requests alone."""
    return _where(_where(uses, lambda use: use.answer is not None) or uses, _is_api_call)


def _is_api_call(use: _Use) -> bool:
    call, answer = use
    if call.method in ("OPTIONS", "CONNECT") or (answer and answer.status in (101, 301, 307, 308)):
        return False
    if call.method not in SAFE_METHODS or call.path.startswith(("/api/", "/apis/")):
        return True
    if looks_static(call, answer) or in_static_folder(call):
        return False
    if answer is None:
        return True
    media_type = answer.body.media_type or ""
    is_for_people = media_type in _PAGE_TYPES or media_type.startswith(("image/", "audio/", "video/"))
    return answer.body.kind == "json" or not (is_for_people or (answer.body.kind == "none" and answer.status != 304))


def _is_page(use: _Use) -> bool:
    return use.answer is not None and use.answer.status < 400 and use.answer.body.media_type in _PAGE_TYPES


def _is_frame(use: _Use) -> bool:
    return use.call.header("sec-fetch-dest") in ("iframe", "frame")


def _of_the_page(uses: _Uses, among: list[str]) -> list[str]:
    """The origins with API calls on the site of the page that made them. `among` narrows the choice, unless empty."""
    api, sites = _api_calls(uses), _page_sites(uses)
    home = [origin for origin in uses if site_of(origin) in sites]
    if among:
        return [origin for origin in among if origin in home] or among
    answering = _where(api, lambda use: use.answer is not None and use.answer.body.kind != "none")
    serving = _where(answering, _asks_for_data)
    if at_home := [origin for origin in home if origin in api]:
        # If the page's own site only takes beacons, its API may be hosted apart.
        return at_home if answering.keys() & at_home else [*at_home, *serving]
    if not (home and api):
        return list(api)
    # A static page beside its API looks much like pages rendered on the server beside a tracker.
    rendering = [origin for origin in home if any(_is_page(use) or _is_api_call(use) for use in uses[origin])]
    return list(answering) if serving else [*rendering, *answering]


def _page_sites(uses: _Uses) -> set[str]:
    """Those that the API calls say they come from, or else those that served a page."""
    calls = (use.call for each in _where(uses, _is_api_call).values() for use in each)
    callers = _sites({call.header("origin") or call.header("referer") or "" for call in calls})
    pages = _sites(_where(uses, lambda use: _is_page(use) and not _is_frame(use)))
    frames = _sites(_where(uses, _is_frame)) - pages  # a payment form or a chat calls its own site
    return callers - frames or pages


def _asks_for_data(use: _Use) -> bool:
    """A tracker only takes POSTs, and creates nothing."""
    return use.call.method != "POST" or bool(operation_of(use.call)) or bool(use.answer and use.answer.status == 201)


def _sites(urls: Iterable[str]) -> set[str]:
    return set(filter(None, map(site_of, urls)))


def _is_route(call: Call, manifest: Manifest) -> bool:
    """`/{name}` fits every file, and inference gives a tool to a script that is labelled as plain text."""
    tool = manifest.match(call)
    if tool is None or len(tool.params) == len(tool.segments):
        return False
    return manifest.evidence_id is not None or not (has_asset_name(tool.path_template) or in_static_folder(call))


def _undecided(recording: Recording, origins: list[str]) -> InputError:
    first = min(origins)
    return InputError(
        recording.path,
        f"more than one origin in it could be the application: {', '.join(sorted(origins))}",
        f"Name it, as in --env-origin={first}. Repeat the option if the application has several.",
    )


def _not_named(recording: Recording) -> InputError:
    recorded = ", ".join(recording.recorded_origins) or "none"
    cause = f"--env-origin names none of its origins ({recorded})"
    return InputError(recording.path, cause, "Add the one that is the application, or correct the option.")
