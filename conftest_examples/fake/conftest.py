"""A hand-written fake as the environment. Its ids and clocks are its own; the comparer maps them."""

from typing import Any

import pytest

from pytest_envfidelity import Answer, Call, Environment

NOW = "2026-01-01T00:00:00Z"


class FakeNotes:
    def reset(self, probe: str) -> None:
        self.notes: dict[str, dict[str, Any]] = {}
        self.locked = self.add({"title": "Groceries", "body": "Milk and bread"})
        self.add({"title": "Café list", "body": "Try the corner one"})

    def add(self, fields: dict[str, Any]) -> dict[str, Any]:
        number = max(map(int, self.notes), default=0) + 1
        return self.notes.setdefault(str(number), {"id": number, **fields, "created_at": NOW, "updated_at": NOW})

    def answer(self, call: Call) -> Answer:
        match call.method, call.segments:
            case "GET", ("api", "tags"):
                return Answer.json(200, [])
            case "GET", ("api", "notes"):
                return Answer.json(200, list(self.notes.values()))
            case "POST", ("api", "notes"):
                return Answer.json(201, self.add(call.body.value))
            case "GET" | "PATCH", ("api", "notes", key) if key in self.notes:
                self.notes[key] |= call.body.value or {}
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
