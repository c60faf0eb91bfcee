"""All endpoints as one ASGI application."""

from __future__ import annotations

from collections.abc import Callable

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from pytest_envfidelity.environments.agent import CARD_PATH, DATA_PATH, MCP_PATH
from pytest_envfidelity.environments.wire.headers import repeatable
from pytest_envfidelity.serving.access import Access
from pytest_envfidelity.serving.catalog import catalog
from pytest_envfidelity.serving.service import Service
from pytest_envfidelity.serving.web.card import environment_card
from pytest_envfidelity.serving.web.data_plane import DataPlane
from pytest_envfidelity.serving.web.guard import Guard
from pytest_envfidelity.serving.web.intake import Intake
from pytest_envfidelity.serving.web.responses import json_response
from pytest_envfidelity.serving.web.routes import RESET_PATH, ApplicationRoutes
from pytest_envfidelity.serving.web.tools import mcp_endpoint


def create_app(service: Service, access: Access, intake: Intake) -> ASGIApp:
    tools = catalog(service)
    mcp = mcp_endpoint(service, tools, access.max_body)
    data_plane = DataPlane(service, intake)
    application = ApplicationRoutes(service)
    card = environment_card(service, tools, data_plane.operations)

    async def show_card(_request: Request) -> Response:
        return json_response(card)

    posts: dict[str, Callable[..., object]] = {
        MCP_PATH: StreamableHTTPASGIApp(mcp),
        DATA_PATH: data_plane.handle,
        RESET_PATH: application.reset,
    }
    router = Router(
        [
            Route(CARD_PATH, show_card),
            # Clients add a slash at the end as they please, and not all of them follow a redirect.
            *(Route(path + end, endpoint, methods=["POST"]) for path, endpoint in posts.items() for end in ("", "/")),
        ],
        redirect_slashes=False,
        default=application,
        lifespan=lambda _app: mcp.run(),
    )
    recorded_names = {
        name.lower() for _, _, answer in service.capture.answered for name, _ in repeatable(answer.headers)
    }
    for_browsers = CORSMiddleware(
        router,
        allow_origin_regex=access.origin_pattern,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_credentials=True,
        expose_headers=[*sorted(recorded_names), "envfidelity-source"],  # `*` does not count beside credentials
    )
    return Guard(for_browsers, access)
