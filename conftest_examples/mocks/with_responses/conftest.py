import pytest
import responses


@pytest.fixture
def environment():
    with responses.RequestsMock() as mock:
        mock.get("https://notes.test/api/motto", json={"text": "Upward"})
        mock.post("https://notes.test/api/notes", json={"id": 7, "text": "tea"}, status=201)
        mock.get("https://notes.test/api/notes/7", json={"id": 7, "text": "tea"})
        yield mock
