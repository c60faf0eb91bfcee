"""The environment card, by which an agent framework finds the tools and the data plane."""

from __future__ import annotations

from agentenv_protocol import types

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.manifest.document import manifest_document
from pytest_envfidelity.serving.service import Service

STATE_FORMAT = "rea-state/v1"


def environment_card(service: Service, tools: list[dict[str, Json]], operations: list[str]) -> Json:
    extensions = [_intake()] if types.METHOD_ADD in operations else []
    extensions.append(
        types.EnvironmentExtension(
            uri=notes.EXTENSION_URI,
            description="A call's time and headers, and an answer's headers and facts, may travel in MCP's _meta.",
            params={"manifest": manifest_document(service.manifest)},
        )
    )
    card = types.EnvironmentCard(
        name=service.name,
        additionalInterfaces=[types.EnvironmentInterface(url=types.MCP_PATH, transport=types.MCP_TRANSPORT)],
        capabilities=types.EnvironmentCapabilities(
            extensions=extensions,
            tools=[types.EnvironmentTool.model_validate(tool) for tool in tools],
            operations=operations,
        ),
    )
    return card.model_dump()


def _intake() -> types.EnvironmentExtension:
    declaration = types.IntakeDeclaration(
        add=[
            types.IntakeFormat(part="data", format=STATE_FORMAT, load="replace"),
            types.IntakeFormat(part="file", format=STATE_FORMAT, mimeTypes=["application/json"], load="replace"),
        ],
        get=[types.IntakeFormat(part="data", format=STATE_FORMAT)],
    )
    return types.intake_extension(declaration, f"data/get gives the state as {STATE_FORMAT}; data/add replaces it.")
