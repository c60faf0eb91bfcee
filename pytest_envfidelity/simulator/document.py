"""The state as a `rea-state/v1` document, and back."""

from __future__ import annotations

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.urls import decode_segment, encode_segment
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.model import Model
from pytest_envfidelity.simulator.state.paths import Ancestors, Step, look_up, parent_fields
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store, Table
from pytest_envfidelity.simulator.values import is_key, text

VERSION = 1
_ROOT = "/rea_state"
_ENTITY_MEMBERS = frozenset({"type", "collection", "id", "fields", "hidden", "view_fields", "record_ordinals"})
_DOCUMENT_MEMBERS = frozenset({"type", "path", "value", "hidden", "tool", "record_ordinal"})


class StateDocuments:
    def __init__(self, model: Model, evidence_id: str) -> None:
        self._model, self._evidence_id = model, evidence_id
        self._kinds = {kind.name: kind for kind in model.kinds}
        self._steps: dict[EntityType, tuple[Step, ...]] = {}
        """The values in each type's path."""
        for operation in model.operations.values():
            if operation.kind and str(operation.route).partition(" ")[2].startswith(operation.kind.name):
                self._steps.setdefault(operation.kind, operation.steps[: operation.kind.name.count("{}")])

    def export(self, store: Store) -> Json:
        entities, documents = [], []
        for kind in self._model.kinds:
            for record in store.table(kind).values():
                fields = {name: value for name, value in record.items() if not name.startswith(HIDDEN)}
                hidden = {name[1:]: value for name, value in record.items() if name.startswith(HIDDEN) and name != KEY}
                path, extra = self._path(kind, record, store), {"hidden": hidden} if hidden else {}
                if kind.key:
                    identity = text(record.get(kind.key[-1]))
                    entities.append({"type": kind.name, "collection": path, "id": identity, "fields": fields, **extra})
                else:
                    documents.append({"type": kind.name, "path": path, "value": fields, **extra})
        state = {"version": VERSION, "state_evidence_id": self._evidence_id, "types": self._types()}
        return jsonvalue.clone({"rea_state": {**state, "entities": entities, "documents": documents}})

    def _types(self) -> list[Json]:
        return [{"collection_template": kind.name, "id_field": kind.key[-1]} for kind in self._model.kinds if kind.key]

    def _path(self, kind: EntityType, record: Record, store: Store) -> str:
        values: list[str] = []
        child, held = kind, record
        for step in reversed(self._steps.get(kind, ())):
            value = held.get(child.parents.get(step.slot, ""), record.get(kind.parents.get(step.slot, ""), "-"))
            if step.kind and (parent := store.table(step.kind).get(text(value))):
                child, held, value = step.kind, parent, parent.get(step.fields[0])
            values.append(encode_segment(text(value)))
        return "/".join(values.pop() if part == "{}" and values else part for part in kind.name.split("/"))

    def load(self, document: Json) -> Store:
        """Raises `Refused`, naming the first problem by its JSON pointer."""
        _expect(
            isinstance(document, dict) and document.keys() == {"rea_state"},
            "",
            "must be an object with `rea_state` alone",
        )
        state = document["rea_state"]
        _members(state, _ROOT, frozenset({"version", "state_evidence_id", "types", "entities", "documents"}))
        _expect(jsonvalue.same(state.get("version"), VERSION), f"{_ROOT}/version", f"must be {VERSION}")
        same_capture = state.get("state_evidence_id", self._evidence_id) == self._evidence_id
        _expect(same_capture, f"{_ROOT}/state_evidence_id", "names another capture")
        _expect(state.get("types", self._types()) == self._types(), f"{_ROOT}/types", "are not the served types")
        _expect(not jsonvalue.too_deep(state), _ROOT, "is nested too deeply")
        entries = []
        for name, read in (("entities", self._entity), ("documents", self._document)):
            items = state.get(name, [] if name == "documents" else None)
            _expect(isinstance(items, list), f"{_ROOT}/{name}", "must be an array")
            entries += [
                (*read(item, f"{_ROOT}/{name}/{index}"), f"{_ROOT}/{name}/{index}") for index, item in enumerate(items)
            ]
        tables: dict[EntityType, Table] = {kind: {} for kind in self._model.kinds}
        store = Store(tables, loaded=True)
        for kind, path, record, at in sorted(entries, key=lambda entry: entry[0].name.count("{}")):
            if not kind.parents.values() or any(name not in record for name in kind.parents.values()):
                record = self._from_path(kind, path, store) | record
            key = kind.key_of(record)
            _expect(key is not None, f"{at}/collection", "names no parent that the state holds")
            _expect(key not in tables[kind], f"{at}/id", "is that of an earlier entity of the same type")
            tables[kind][key or ""] = record | {KEY: key}
        return store

    def _entity(self, item: Json, at: str) -> tuple[EntityType, str, Record]:
        _members(item, at, _ENTITY_MEMBERS)
        kind = self._kinds.get(item["type"]) if isinstance(item.get("type"), str) else None
        _expect(kind is not None and bool(kind.key), f"{at}/type", "is not a type of this state")
        assert kind is not None
        _expect(_fits(kind, item.get("collection")), f"{at}/collection", "does not match its type")
        record = _record(item, "fields", at)
        _expect(all(is_key(record.get(name)) for name in kind.key), f"{at}/fields", "lacks the type's identity field")
        _expect(item.get("id") == text(record[kind.key[-1]]), f"{at}/id", "is not the text of the identity field")
        return kind, item["collection"], record

    def _document(self, item: Json, at: str) -> tuple[EntityType, str, Record]:
        _members(item, at, _DOCUMENT_MEMBERS)
        kind = next((kind for kind in self._model.kinds if not kind.key and _fits(kind, item.get("path"))), None)
        _expect(kind is not None, f"{at}/path", "is not the path of a document")
        assert kind is not None
        return kind, item["path"], _record(item, "value", at)

    def _from_path(self, kind: EntityType, path: str, store: Store) -> Record:
        segments, above = path.split("/")[1:], Ancestors()
        for step in self._steps.get(kind, ()):
            value = decode_segment(segments[step.position])
            parent = look_up(store, step, value, above) if step.kind else {KEY: value}
            if parent and value != "-":
                above[step.slot] = parent
        return parent_fields(kind, above)


def _fits(kind: EntityType, path: Json) -> bool:
    template = kind.name.split("/")
    parts = path.removesuffix("/").split("/") if isinstance(path, str) and path != "/" else ["", ""]
    return (
        isinstance(path, str)
        and len(parts) == len(template)
        and all(a in (b, "{}") for a, b in zip(template, parts, strict=True))
    )


def _record(item: dict[str, Json], member: str, at: str) -> Record:
    _expect(isinstance(item.get(member), dict), f"{at}/{member}", "must be an object")
    _expect(isinstance(item.get("hidden", {}), dict), f"{at}/hidden", "must be an object")
    record: Record = jsonvalue.clone(
        item[member] | {HIDDEN + name: value for name, value in item.get("hidden", {}).items()}
    )
    return record


def _members(value: Json, at: str, allowed: frozenset[str]) -> None:
    _expect(isinstance(value, dict), at, "must be an object")
    _expect(value.keys() <= allowed, at, f"has a member other than {', '.join(sorted(allowed))}")


def _expect(holds: bool, at: str, problem: str) -> None:
    if not holds:
        raise InvalidState(at, problem)


class InvalidState(Refused):
    """A state document that cannot be loaded. `path` is the pointer of its first problem."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path or 'The document'} {problem}")
        self.path = path
