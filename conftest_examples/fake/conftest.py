"""A hand-written fake as the environment. Its ids and its clock are its own; its seed data is the application's."""

from datetime import UTC, datetime
from typing import Any

import pytest

from pytest_envfidelity import Answer, Call, Environment


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class FakeNotes:
    def reset(self, probe: str) -> None:
        self.notes: dict[str, dict[str, Any]] = {}
        self.locked = self.add({"title": "Groceries", "body": "Milk and bread"}, "2026-04-01T08:00:00Z")
        self.add({"title": "Café list", "body": "Try the corner one"}, "2026-04-01T08:05:00Z")

    def add(self, fields: dict[str, Any], at: str) -> dict[str, Any]:
        number = max(map(int, self.notes), default=0) + 1
        return self.notes.setdefault(str(number), {"id": number, **fields, "created_at": at, "updated_at": at})

    def answer(self, call: Call) -> Answer:
        match call.method, call.segments:
            case "GET", ("api", "tags"):
                return Answer.json(200, [])
            case "GET", ("api", "notes"):
                return Answer.json(200, list(self.notes.values()))
            case "POST", ("api", "notes"):
                return Answer.json(201, self.add(call.body.value, now()))
            case "GET", ("api", "notes", key) if key in self.notes:
                return Answer.json(200, self.notes[key])
            case "PATCH", ("api", "notes", key) if key in self.notes:
                self.notes[key] |= {**call.body.value, "updated_at": now()}
                return Answer.json(200, self.notes[key])
            case "DELETE", ("api", "notes", key) if key in self.notes:
                if self.notes[key] is self.locked:
                    return Answer.json(409, {"error": "note is locked"})
                del self.notes[key]
                return Answer(204)
        return Answer.json(404, {"error": "not found"})


@pytest.fixture(scope="module")
def environment() -> Environment:
    return FakeNotes()
