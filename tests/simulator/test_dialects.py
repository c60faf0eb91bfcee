"""Behaviour is learned alike in every dialect."""

import json
import re
from urllib.parse import urlsplit

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.recording.read import read_recording
from tests.simulator.client import Client
from tests.simulator.dialects import DIALECTS, record
from tests.simulator.graphs import GRAPHS
from tests.simulator.identities import IDENTITIES
from tests.simulator.layouts import LAYOUTS
from tests.simulator.tracker import CAPTURE, PROBE
from tests.simulator.tunnels import TUNNELS
from tests.support import read_json


def results(capture, probes):
    api = Client(capture)
    options = CompareOptions(ids="inferred")
    return [
        step for probe in probes for step in run_probe(read_recording(probe), api.environment, api.manifest, options)
    ]


def agreement(folder):
    steps = results(folder / "capture.har", sorted((folder / "probes").glob("*.har")))
    return sum(step.equal_ignoring_order for step in steps) / len(steps)


@pytest.mark.parametrize("dialect", [*DIALECTS, *IDENTITIES, *TUNNELS, *GRAPHS, *LAYOUTS])
def test_the_tracker_is_reproduced(dialect, tmp_path):
    capture = record(dialect(seed=0), CAPTURE, tmp_path / "capture.har")
    steps = results(capture, [record(dialect(seed=1), PROBE, tmp_path / "probe.har")])
    assert [(PROBE[step.step.ordinal], step.differences) for step in steps if not step.equal] == []


@pytest.mark.parametrize(
    ("app", "floor"), [("json-server", 0.9), ("kinto", 0.87), ("jsonapi", 0.89), ("vendure", 0.79)]
)
def test_real_applications(corpus, app, floor):
    assert agreement(corpus / app) >= floor


def renamed(value, rename):
    if isinstance(value, dict):
        return {rename(name): renamed(member, rename) for name, member in value.items()}
    return [renamed(item, rename) for item in value] if isinstance(value, list) else value


def pascal(name):
    return name[:1].upper() + name[1:]


def other_ids(name):
    return "pk" if name == "id" else re.sub(r"Id$", "_pk", name)


PARAMETERS = {"_limit": "take", "_page": "pageNo", "_sort": "orderBy", "_order": "dir", "q": "term"}

# How each rewrite changes a member's name, a parameter's name, a path, and a successful answer.
REWRITES = {
    "letter case": (pascal, pascal, str.title, lambda body: body),
    "id names": (other_ids, other_ids, str, lambda body: body),
    "parameter names": (str, lambda name: PARAMETERS.get(name, name), str, lambda body: body),
    "singular paths": (str, str, lambda path: "/v2" + re.sub(r"s(?=/|$)", "", path), lambda body: body),
    "a wrapper": (str, str, str, lambda body: {"outcome": "fine", "payload": body}),
    "one-item arrays": (str, str, str, lambda body: {"things": body if isinstance(body, list) else [body]}),
}


def rewrite(source, target, member, parameter, path, wrap):
    document = read_json(source)
    for entry in document["log"]["entries"]:
        request, response = entry["request"], entry["response"]
        url = urlsplit(request["url"])
        query = re.sub(r"[^&=]+(?==)", lambda name: parameter(name[0]), url.query)
        request["url"] = url._replace(path=path(url.path), query=query).geturl()
        for holder, is_answer in (
            (request.get("postData", {}), False),
            (response["content"], response["status"] < 300),
        ):
            if holder.get("text", "")[:1] in ("{", "["):
                body = renamed(json.loads(holder["text"]), member)
                holder["text"] = json.dumps(wrap(body) if is_answer else body)
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps(document), encoding="utf-8")


@pytest.mark.parametrize("name", REWRITES)
def test_a_mechanical_rewrite_hardly_moves_the_score(corpus, tmp_path, name):
    app = corpus / "json-server"
    for source in (app / "capture.har", *(app / "probes").glob("*.har")):
        rewrite(source, tmp_path / source.relative_to(app), *REWRITES[name])
    assert agreement(tmp_path) >= agreement(app) - 0.04
