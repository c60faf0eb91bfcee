"""The responses that the server gives in its own name."""

from __future__ import annotations

from starlette.responses import Response

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json


def json_response(document: Json, status: int = 200) -> Response:
    return Response(jsonvalue.dumps(document), status, media_type="application/json")


def problem(status: int, category: str, message: str) -> Response:
    """Under a name of our own, so that nobody takes it for the application's error."""
    return json_response({"envfidelity": {"error": category, "message": message}}, status)
