import pytest


@pytest.fixture
def environment(requests_mock):
    requests_mock.get("https://notes.test/api/motto", json={"text": "Upward"})
    requests_mock.post("https://notes.test/api/notes", json={"id": 7, "text": "tea"}, status_code=201)
    requests_mock.get("https://notes.test/api/notes/7", json={"id": 7, "text": "tea"})
    return requests_mock
