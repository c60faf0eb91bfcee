import pytest


@pytest.fixture
def environment(respx_mock):
    respx_mock.get("https://notes.test/api/motto").respond(json={"text": "Upward"})
    respx_mock.post("https://notes.test/api/notes").respond(201, json={"id": 7, "text": "tea"})
    respx_mock.get("https://notes.test/api/notes/7").respond(json={"id": 7, "text": "tea"})
    return respx_mock
