import pytest

from pytest_envfidelity.core.body import Body


def test_a_released_body_is_parsed_anew():
    body = Body(b'{"tags": [1]}')
    before = body.value
    body.release()
    assert body.value == before
    assert body.value is not before


@pytest.mark.parametrize(
    ("body", "kind", "value"),
    [(Body.of_json([1]), "json", [1]), (Body.unknown(), "unknown", None), (Body("hello"), "text", "hello")],
)
def test_release_loses_nothing(body, kind, value):
    body.release()
    assert (body.kind, body.value) == (kind, value)
