"""What the `record_probe` fixture gives."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

import httpx
import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.outputs import Kind, is_replaceable
from pytest_envfidelity.live.recorder.client import Tap
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.provenance import source_of
from pytest_envfidelity.redaction.redactor import Redactor
from pytest_envfidelity.run.settings import Settings, parse_settings


class _Session(Protocol):
    """A `requests.Session`, which need not be installed."""

    def get_adapter(self, url: str) -> Any: ...


_Client = TypeVar("_Client", bound=httpx.Client | httpx.AsyncClient | _Session)
_LONGEST_NAME = 100
_SOURCE = "record_probe"
_EARLIER = Kind("a probe that record_probe wrote", lambda text: source_of(text) in ("", _SOURCE))


class RecordProbe:
    """Call it with a base URL for a new client, or with a client of your own to record that one."""

    def __init__(self, root: Path, test: str, cleanup: ExitStack, settings: Settings) -> None:
        self._root, self._test, self._cleanup, self._settings = root, test, cleanup, settings
        self.tapes: dict[Path, Tape] = {}

    @overload
    def __call__(
        self,
        target: str,
        /,
        to: str | os.PathLike[str] = ...,
        *,
        keep: Collection[str] = ...,
        redact: Collection[str] = ...,
        **options: Any,
    ) -> httpx.Client: ...

    @overload
    def __call__(
        self,
        target: _Client,
        /,
        to: str | os.PathLike[str] = ...,
        *,
        keep: Collection[str] = ...,
        redact: Collection[str] = ...,
    ) -> _Client: ...

    def __call__(
        self,
        target: Any,
        /,
        to: str | os.PathLike[str] = "probes",
        *,
        keep: Collection[str] = (),
        redact: Collection[str] = (),
        **options: Any,
    ) -> Any:
        """`to` is a .har file, or a folder for one named after the test. `options` go to `httpx.Client`."""
        if isinstance(target, str | httpx.URL):
            target = httpx.Client(base_url=target, **options)
            self._cleanup.callback(target.close)
        elif options or not (hasattr(target, "event_hooks") or hasattr(target, "get_adapter")):
            wanted = "a base URL with options for httpx.Client, or an httpx client alone, or a requests.Session"
            raise TypeError(f"record_probe takes {wanted}")
        path = self._root / to
        if not path.name.lower().endswith((".har", ".har.gz")):
            path /= _file_name(self._test)
        if not (self._settings.force or is_replaceable(path, _EARLIER)):
            raise InputError(path, f"is not {_EARLIER.name}", "Choose another `to`, or add --env-force to replace it.")
        chosen = parse_settings({"keep": keep, "redact": redact})
        keep, redact = (getattr(self._settings, name) + chosen[name] for name in ("keep", "redact"))
        tape = self.tapes.setdefault(path, Tape(partial(Redactor, keep, redact)))
        tape.source = _SOURCE
        if hasattr(target, "event_hooks"):
            self._cleanup.callback(Tap(target, tape).remove)
        else:
            from pytest_envfidelity.live.recorder.session import SessionTap  # needs urllib3, which requests brings

            self._cleanup.callback(SessionTap(target, tape).remove)
        return target


def _file_name(test_id: str) -> str:
    """Where a name loses something to be safe on every file system, a checksum keeps it apart from the others."""
    whole = re.sub(r"(?:\.py)?::|/", ".", test_id)
    name = re.sub(r"[^A-Za-z0-9_.]+", "-", whole).strip("-.")[-_LONGEST_NAME:].lstrip("-.")
    return f"{name}.har" if name == whole else f"{name}-{zlib.crc32(test_id.encode(errors='replace')):08x}.har"


def recording(request: pytest.FixtureRequest) -> Iterator[RecordProbe]:
    """Yields the recorder, and then writes its probes unless the test failed."""
    failures = request.session.testsfailed
    with ExitStack() as cleanup:
        config, names = request.config, ("force", "keep", "redact")
        given = {name: config.getoption(f"env_{name}") or config.getini(f"env_{name}") for name in names}
        recorder = RecordProbe(config.rootpath, request.node.nodeid, cleanup, Settings(**parse_settings(given)))
        yield recorder
    if request.session.testsfailed == failures:
        for path, tape in recorder.tapes.items():
            if len(tape):
                tape.write(path)
