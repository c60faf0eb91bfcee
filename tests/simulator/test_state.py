import pytest

from pytest_envfidelity.core.errors import Refused
from tests.simulator.client import Client
from tests.simulator.shelf import shelf


@pytest.fixture
def api(tmp_path):
    return Client.of(tmp_path, shelf())


@pytest.mark.parametrize("app", ["kinto", "jsonapi", "vendure"])
def test_an_exported_state_loads_back_unchanged(corpus, app):
    environment = Client(corpus / app / "capture.har").environment
    document = environment.export_state()
    environment.load_state(document)
    assert environment.export_state() == document


def test_a_loaded_state_replaces_the_whole_state_until_the_reset(api):
    entity = {
        "type": "/api/authors",
        "collection": "/api/authors",
        "id": "9",
        "fields": {"id": 9, "name": "Di", "book_count": 0},
    }
    api.environment.load_state({"rea_state": {"version": 1, "entities": [entity], "documents": []}})
    assert api("GET /api/authors") == [entity["fields"]]
    assert api("GET /api/books") == []
    api.environment.reset("probe.har")
    assert len(api("GET /api/authors")) == 3


def test_a_nested_entity_is_placed_by_its_collection(corpus):
    api = Client(corpus / "kinto" / "capture.har")
    document = api.environment.export_state()
    path = "/v1/buckets/office/collections/tasks/records"
    fields = {"id": "n1", "title": "Loaded", "last_modified": 5}
    entity = {"type": "/v1/buckets/{}/collections/{}/records", "collection": path, "id": "n1", "fields": fields}
    document["rea_state"]["entities"].append(entity)
    api.environment.load_state(document)
    assert fields in api(f"GET {path}")["data"]
    assert fields not in api("GET /v1/buckets/library/collections/books/records")["data"]


@pytest.mark.parametrize(
    ("spoil", "pointer"),
    [
        (lambda state: state.update(version=2), "/rea_state/version"),
        (lambda state: state.update(extra=1), "/rea_state"),
        (lambda state: state.update(state_evidence_id="ev_0"), "/rea_state/state_evidence_id"),
        (lambda state: state.update(entities={}), "/rea_state/entities"),
        (lambda state: state["entities"][1].update(type="/api/maps"), "/rea_state/entities/1/type"),
        (lambda state: state["entities"][1].update(collection="/api/maps"), "/rea_state/entities/1/collection"),
        (lambda state: state["entities"][1].update(id="7"), "/rea_state/entities/1/id"),
        (lambda state: state["entities"][1].update(fields=[]), "/rea_state/entities/1/fields"),
        (lambda state: state["entities"].insert(1, state["entities"][0]), "/rea_state/entities/1/id"),
    ],
)
def test_an_invalid_state_is_refused_by_pointer_and_changes_nothing(api, spoil, pointer):
    before, document = api.environment.export_state(), api.environment.export_state()
    spoil(document["rea_state"])
    with pytest.raises(Refused, match=f"^{pointer} "):
        api.environment.load_state(document)
    assert api.environment.export_state() == before
