"""The exchanges of one sequence, on their way to a HAR file."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from pytest_envfidelity.core import files
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.provenance import SOURCE
from pytest_envfidelity.recording.write import har_document
from pytest_envfidelity.redaction.redactor import Redactor


class Tape:
    """Several threads may add to it. It holds the true exchanges, and redacts them all anew for each save."""

    def __init__(self, new_redactor: Callable[[], Redactor] = Redactor) -> None:
        self._new_redactor = new_redactor
        self.redacted_names: list[str] = []
        """Of the last save."""
        self._exchanges: list[Exchange | Callable[[], Exchange]] = []
        self.changes = 0
        """Those that are worth a save. A call that has only begun is not."""
        self._lock = threading.Lock()
        self.source = ""
        """What made the calls. It is noted in the file, which only the same source replaces."""

    def __len__(self) -> int:
        return len(self._exchanges)

    @property
    def statuses(self) -> list[int]:
        return [exchange.answer.status for exchange in self.exchanges if exchange.answer]

    @property
    def exchanges(self) -> list[Exchange]:
        return [each() if callable(each) else each for each in self._exchanges[:]]

    @property
    def is_under_way(self) -> bool:
        return any(map(callable, self._exchanges))

    def add(self, exchange: Exchange | Callable[[], Exchange]) -> int:
        """Gives its place. One that is still under way is a function, which says how far it has come."""
        with self._lock:
            self._exchanges.append(exchange)
            self.changes += not callable(exchange)
            return len(self._exchanges) - 1

    def put(self, place: int, exchange: Exchange | Callable[[], Exchange]) -> None:
        with self._lock:
            self._exchanges[place] = exchange
            self.changes += 1

    def document(self) -> Json:
        """Calls are in the order of their starts, which is not always that of their answers."""
        exchanges = sorted(self.exchanges, key=_start)
        redactor = self._new_redactor()
        for exchange in exchanges:
            redactor.learn(exchange.call, exchange.answer)
        self.redacted_names = redactor.names
        numbered = (replace(exchange, ordinal=ordinal) for ordinal, exchange in enumerate(exchanges))
        document = har_document((), "", redactor)
        for origin, group in groupby(numbered, lambda exchange: exchange.origin or ""):
            document["log"]["entries"] += har_document(group, origin, redactor)["log"]["entries"]
        if self.source:
            document["log"][SOURCE] = self.source
        return document

    def write(self, path: Path) -> None:
        files.write_json(path, self.document())


def _start(exchange: Exchange) -> datetime:
    return (exchange.call and exchange.call.started) or datetime.fromtimestamp(0, UTC)
