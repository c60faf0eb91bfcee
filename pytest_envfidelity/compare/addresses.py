"""Where each side lives, so that a link of the application's can agree with the environment's."""

from __future__ import annotations

from pytest_envfidelity.compare.reading import Scene
from pytest_envfidelity.core.urls import host_of


def own_origin(scene: Scene) -> str:
    """The environment's."""
    return scene.env.facts.origin or scene.origin


def is_applications(scene: Scene, origin: str | None) -> bool:
    return origin == scene.origin or origin in scene.origins


def are_partners(scene: Scene, live: str | None, env: str | None) -> bool:
    """Whether `live` is an origin of the application's, and `env` is what the environment has in its place."""
    own, further = own_origin(scene), scene.env.facts.origins
    if (live, env) == (scene.origin, own):
        return True
    if not (live and env and is_applications(scene, live)):
        return False
    if len(further) > 1:  # a second recording, which has hosts of its own
        return live == env if live in further else live != scene.origin and env != own and env in further
    return env == own or env in _by_host(host_of(live), own, is_told=bool(scene.sent.host))


def _by_host(host: str, own: str, *, is_told: bool) -> list[str]:
    """A server puts a bucket before its own name, or repeats the host that it was told, in its own scheme."""
    scheme, _, address = own.partition("://")
    port = address.removeprefix(host_of(own))
    told = [f"{scheme}://{host}", f"{scheme}://{host}{port}"] if is_told else []
    return [f"{scheme}://{host.partition('.')[0]}.{address}", *told]


def as_mounted(scene: Scene, live: str, env: str) -> str:
    """The environment's links under the path at which the application is mounted, and not under its own."""
    ours, theirs, own = scene.live.facts.prefix, scene.env.facts.prefix, own_origin(scene)
    if ours == theirs or theirs not in env:
        return env
    if not ours and (scene.origin + theirs in live or live.startswith(f"{theirs}/")):
        return env  # it was recorded under the same path
    if ours and (f"{ours}/" not in live or (not theirs and f"{ours}/" in env)):
        return env  # no such link, or an environment that learned its links from the same recordings
    env = env.replace(f"{own}{theirs}/", f"{own}{ours}/")
    return ours + env.removeprefix(theirs) if env.startswith(f"{theirs}/") else env
