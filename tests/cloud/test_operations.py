"""One URL, many operations."""

import json

import pytest

from pytest_envfidelity import Call, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.operations import operation_of
from pytest_envfidelity.manifest.arguments import arguments_of, call_of
from pytest_envfidelity.manifest.read import read_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, read_json, write_har

FORM = "application/x-www-form-urlencoded"


def envelope(element):
    body = f'<s:Body>\n<n:{element} xmlns:n="urn:n"/></s:Body>'
    return f'<s:Envelope xmlns:s="urn:s"><s:Header>m-1</s:Header>{body}</s:Envelope>'


STYLES = {
    "action": lambda name: (f"Action={name}&Version=2026-03-02", FORM, {}),
    "target": lambda name: ("{}", "application/x-amz-json-1.0", {"X-Amz-Target": f"Shop_20260302.{name}"}),
    "soap": lambda name: (envelope(f"{name}Request"), "text/xml", {"SOAPAction": f'"http://shop.test/{name}"'}),
}


def recording(path, style, *names):
    entries = []
    for name in names:
        text, media_type, headers = STYLES[style](name)
        entry = har_entry("POST /service", headers=headers)
        entry["request"]["postData"] = {"mimeType": media_type, "text": text}
        entry["response"]["content"] = {"mimeType": "text/xml", "text": f"<{name}Response>1</{name}Response>"}
        entries.append(entry)
    return write_har(path, entries)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (Call("GET", "/", "Action=ListQueues"), "ListQueues"),
        (Call("POST", "/notes/1", body=Body("Action=Save", FORM)), None),
        (Call("GET", "/", "action=edit"), None),
        (Call("POST", "/", body=Body(envelope("GetPrice"), "text/xml"), headers=(("SOAPAction", '""'),)), "GetPrice"),
        (Call("POST", "/", body=Body(envelope("Item"), 'application/soap+xml; action="urn:Put"')), "Put.Item"),
        (Call("POST", "/", body=Body(envelope("Login"), "text/xml"), headers=(("SOAPAction", "urn:a/6.5"),)), "Login"),
        (Call("POST", "/", body=Body("<Body><a/></Body>", "text/xml")), None),
    ],
)
def test_the_name_of_an_operation(call, name):
    operation = operation_of(call)
    assert (operation and operation.name) == name


@pytest.mark.parametrize("style", STYLES)
def test_each_operation_is_a_tool_that_can_be_called(tmp_path, style):
    capture, file = recording(tmp_path / "capture.har", style, "GetPrice", "GetStock"), tmp_path / "manifest.json"
    main(["manifest", str(capture), "-o", str(file)])
    manifest = read_manifest(file, None)
    assert [tool.name for tool in manifest.tools] == ["post_service_get_price", "post_service_get_stock"]
    for tool, exchange in zip(manifest.tools, read_recording(capture).exchanges, strict=True):
        assert manifest.match(call_of(tool, arguments_of(tool, exchange.call))) is tool


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("environment", ["replay", "confirmed", "predict", "recording"])
def test_an_operation_gets_its_own_answer_and_no_other(tmp_path, style, environment):
    capture = recording(tmp_path / "capture.har", style, "GetStock", "GetPrice")
    options = {"recording": capture} if environment == "recording" else {"evidence": capture, "mode": environment}
    assert check(recording(tmp_path / "a.har", style, "GetPrice"), **options).agreement == 1
    unknown = check(recording(tmp_path / "b.har", style, "GetSize"), **options)
    assert {each.category for each in unknown.differences} <= {"no-tool", "not-served"}
    assert unknown.agreement == 0


def test_a_manifest_with_one_tool_for_the_url_still_serves(tmp_path):
    capture, file = recording(tmp_path / "capture.har", "action", "GetStock", "GetPrice"), tmp_path / "manifest.json"
    tool = {"name": "post", "method": "POST", "path_template": "/service", "body": "form"}
    file.write_text(json.dumps({"manifest_format": 1, "tools": [tool]}))
    report = tmp_path / "report.json"
    assert check(capture, evidence=capture, manifest=file, report=report).agreement == 1
    assert "get_price" not in json.dumps(read_json(report))
