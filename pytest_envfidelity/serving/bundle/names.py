"""A bundle's name, which becomes a folder, an id and a DNS label."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import urlsplit

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.urls import origin_of
from pytest_envfidelity.environments.wire.target import is_address, is_loopback
from pytest_envfidelity.manifest.model import Manifest
from pytest_envfidelity.manifest.names import manifest_name

_LONGEST = 63
_LABEL = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)[0-9]|[0-9]+|0x[0-9a-f]*")  # Windows devices, and addresses


def bundle_name(given: str | None, manifest: Manifest, capture: Path) -> str:
    """The given name, or the manifest's; but where that only spells an address, the capture file's."""
    name = given if given is not None else _label(_natural_name(manifest, capture))
    if len(name) > _LONGEST or not _LABEL.fullmatch(name) or _RESERVED.fullmatch(name):
        remedy = f"Give one of at most {_LONGEST} lower-case letters, digits and single hyphens, such as my-app."
        raise InputError("--name", f"{name!r} cannot name a folder and a host everywhere", remedy)
    return name


def _natural_name(manifest: Manifest, capture: Path) -> str:
    host = urlsplit(origin_of(manifest.origin) or "").hostname or ""
    says_nothing = manifest.name == manifest_name(manifest.origin) and (is_loopback(host) or is_address(host))
    return capture.name.partition(".")[0] if says_nothing else manifest.name


def _label(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:_LONGEST].rstrip("-")
