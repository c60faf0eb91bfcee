"""The exchanges of one sequence, on their way to a HAR file."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from pytest_envfidelity.core import files
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.live.recorder.redaction import Redactor
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.provenance import SOURCE
from pytest_envfidelity.recording.write import har_document


class Tape:
    """Several threads may add to it. `headers` and `secrets` are credentials that the calls themselves do not show."""

    def __init__(self, keep: Collection[str] = (), headers: Pairs = (), secrets: Iterable[str] = ()) -> None:
        self._redactor = Redactor(keep, secrets)
        self._redactor.note_headers(headers)
        self._exchanges: list[Exchange] = []
        self._lock = threading.Lock()
        self.source = ""
        """What made the calls. It is noted in the file, which only the same source replaces."""

    def __len__(self) -> int:
        return len(self._exchanges)

    @property
    def redacted_names(self) -> list[str]:
        return sorted(self._redactor.names)

    @property
    def statuses(self) -> list[int]:
        return [exchange.answer.status for exchange in self._exchanges if exchange.answer]

    @property
    def exchanges(self) -> list[Exchange]:
        return list(self._exchanges)

    def add(self, exchange: Exchange) -> None:
        with self._lock:
            self._exchanges.append(self._redactor.by_name(exchange))

    def document(self) -> Json:
        """Calls are in the order of their starts, which is not always that of their answers."""
        with self._lock:
            exchanges, concealer = sorted(self._exchanges, key=_start), self._redactor.by_value()
        clean = (
            replace(
                exchange,
                ordinal=ordinal,
                call=exchange.call and concealer.call(exchange.call),
                answer=exchange.answer and concealer.answer(exchange.answer),
            )
            for ordinal, exchange in enumerate(exchanges)
        )
        document = har_document((), "")
        for origin, group in groupby(clean, lambda exchange: exchange.origin or ""):
            document["log"]["entries"] += har_document(group, origin)["log"]["entries"]
        if self.source:
            document["log"][SOURCE] = self.source
        return document

    def write(self, path: Path) -> None:
        files.write_json(path, self.document())


def _start(exchange: Exchange) -> datetime:
    return (exchange.call and exchange.call.started) or datetime.fromtimestamp(0, UTC)
