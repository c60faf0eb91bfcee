"""The names under which a probe's transcript is written, and its twin is found."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_envfidelity.core.files import plain_name
from pytest_envfidelity.core.names import native, portable

_LONGEST_STEM = 200
"""In bytes. File systems allow 255."""
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_FORMATS = (".har", ".json", ".yaml", ".yml")


def transcript_names(probes: Sequence[Path]) -> list[str]:
    """`<stem>.har` for each probe. Cassettes of one name get their folders' too, and any other repeat a number."""
    stems = _told_apart(probes)
    reserved = {stem.casefold() for stem in stems}
    last_number: dict[str, int] = {}
    names = []
    for stem in stems:
        key = stem.casefold()
        number = last_number.get(key, 0) + 1
        while number > 1 and f"{key}-{number}" in reserved:
            number += 1
        last_number[key] = number
        names.append(native(f"{stem}.har" if number == 1 else f"{stem}-{number}.har"))
    return names


def stems_of(path: Path) -> Iterator[str]:
    """With more and more of its folders: `test_add`, `test_cart.test_add`, `cassettes.test_cart.test_add`."""
    unpacked = path.with_suffix("") if path.suffix.lower() in (".gz", ".zip") else path
    stem = _safe(unpacked.stem if unpacked.suffix.lower() in _FORMATS else unpacked.name)
    yield stem
    for folder in reversed(path.parent.parts[bool(path.anchor) :]):
        yield (stem := _safe(f"{folder}.{stem}"))


def _safe(stem: str) -> str:
    return _UNSAFE.sub("_", portable(stem)).encode()[:_LONGEST_STEM].decode(errors="ignore")


def _told_apart(probes: Sequence[Path]) -> list[str]:
    """A number would pass to another cassette whenever a test is added."""
    stems = [next(stems_of(probe)) for probe in probes]
    namesakes = defaultdict(list)
    for index, probe in enumerate(probes):
        if not plain_name(probe).endswith((".har", ".zip")):
            namesakes[stems[index].casefold()].append(index)
    for indexes in namesakes.values():
        folders = len({probes[index].parent for index in indexes})
        for longer in zip(*(stems_of(probes[index]) for index in indexes), strict=False):
            if len({stem.casefold() for stem in longer}) >= folders:
                for index, stem in zip(indexes, longer, strict=True):
                    stems[index] = stem
                break
    return stems
