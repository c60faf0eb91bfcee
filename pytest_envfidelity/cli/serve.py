"""`envfidelity serve`: the built-in environment over HTTP and MCP."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec

from pytest_envfidelity.cli.arguments import add_option, add_redaction, as_port
from pytest_envfidelity.cli.output import progress
from pytest_envfidelity.cli.service import add_capture, start_service, with_capture
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.text import counted
from pytest_envfidelity.core.variables import as_typed
from pytest_envfidelity.environments.wire.target import is_loopback
from pytest_envfidelity.live.signals import stop_signals_handled
from pytest_envfidelity.run.settings import settings_from
from pytest_envfidelity.serving.access import DEFAULT_MAX_BODY, parse_access
from pytest_envfidelity.serving.service import Service

_EXTRA = ("agentenv_protocol", "mcp_types", "starlette", "uvicorn")  # mcp_types comes with mcp 2, not with mcp 1


def configure(parser: argparse.ArgumentParser) -> None:
    add_capture(parser)
    add_option(parser, "mode")
    add_redaction(parser)
    for flag, kind, variable, default, summary in (
        ("--host", str, "MCP_HOST", "127.0.0.1", "The address to listen on. Default: ${}, or 127.0.0.1."),
        ("--port", as_port, "MCP_PORT", "0", "The port to listen on. Default: ${}, or any free one."),
        ("--name", as_typed, "ENVIRONMENT_NAME", "", "The name on the card. Default: ${}, or the manifest's."),
    ):
        parser.add_argument(flag, type=kind, default=os.environ.get(variable) or default, help=summary.format(variable))
    for flag, metavar, summary in (
        ("--allow-host", "NAME", "Also answer under this Host, as under those in $MCP_ALLOWED_HOSTS."),
        ("--allow-origin", "URL", "Let pages of this origin call, as those on loopback may."),
        ("--allow-data-from", "PLACE", "Let data/add read files in this folder, or URLs of this origin."),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{summary} Repeatable.")
    parser.add_argument(
        "--max-body", type=int, default=DEFAULT_MAX_BODY, metavar="BYTES", help="The largest request. Default: 4 MiB."
    )


def run(arguments: argparse.Namespace) -> int:
    if not all(map(find_spec, _EXTRA)):
        raise InputError("serve", "the server's libraries are missing", "Run: pip install 'pytest-envfidelity[serve]'")
    with stop_signals_handled(lambda: sys.exit(0)):  # being told to stop is how a server's run ends well
        _serve(arguments)
    return 0


def _serve(arguments: argparse.Namespace) -> None:
    from pytest_envfidelity.serving.web.app import create_app
    from pytest_envfidelity.serving.web.intake import Intake
    from pytest_envfidelity.serving.web.listen import bind, run_server, url_of

    hosts = [*arguments.allow_host, *filter(str.strip, os.environ.get("MCP_ALLOWED_HOSTS", "").split(","))]
    access = parse_access(arguments.host, hosts, arguments.allow_origin, arguments.max_body)
    intake = Intake(arguments.allow_data_from)
    service = start_service(with_capture(settings_from(arguments), arguments.capture), arguments.name.strip())
    app = create_app(service, access, intake)
    with bind(arguments.host, arguments.port) as listener:
        if not is_loopback(arguments.host):
            progress("Warning: this server asks for no credentials. Whoever reaches it can read the recorded data.")
        run_server(app, listener, on_ready=lambda: _announce(service, url_of(listener)))


def _announce(service: Service, url: str) -> None:
    tools = counted(len(service.tools), "tool")
    print(f"Serving {service.name} ({service.mode} mode, {tools}) at {url}", flush=True)
    progress("MCP is at /mcp, and POST /_envfidelity/reset restores the state. Stop with Ctrl-C.")
