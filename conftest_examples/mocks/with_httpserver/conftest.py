import pytest


@pytest.fixture
def environment(httpserver):
    httpserver.expect_request("/api/motto").respond_with_json({"text": "Upward"})
    httpserver.expect_request("/api/notes", "POST").respond_with_json({"id": 7, "text": "tea"}, 201)
    httpserver.expect_request("/api/notes/7").respond_with_json({"id": 7, "text": "tea"})
    return httpserver
