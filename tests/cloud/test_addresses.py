"""Several origins as one application, and another mount point."""

import httpx
import pytest

from pytest_envfidelity import Call, InputError, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.environments.wire.visit import Visit
from tests.environments.servers import http_server, reply
from tests.support import ORIGIN, har_entry, read_json, write_har

STORE, PHOTOS, DOCS = (f"https://{name}store.example.test" for name in ("", "photos.", "docs."))
API, AUTH = "https://api.example.test", "https://auth.example.test"


@pytest.fixture
def run(tmp_path):
    """The server answers `body`, with its own URL for OWN."""

    def run(entries, body="{}", status=200, location=None, mount="", **options):
        def respond(handler):
            headers = [("Location", location.replace("OWN", server.url))] if location else []
            reply(handler, status, body={"link": body.replace("OWN", server.url)}, headers=headers)

        with http_server(respond) as server:
            result = check(write_har(tmp_path / "probe.har", entries), http=server.url + mount, **options)
        run.seen, run.hosts = server.seen, [each.headers["Host"] for each in server.seen]
        run.own = server.url.removeprefix("http://")
        return result

    return run


@pytest.mark.parametrize(
    ("origins", "named", "kept"),
    [
        ([STORE, PHOTOS], "*", [None, PHOTOS]),
        ([PHOTOS], "*.store.example.test", [PHOTOS]),
        ([PHOTOS, DOCS], f"{PHOTOS} {DOCS}", [PHOTOS, DOCS]),
        ([PHOTOS], PHOTOS, [None]),
        ([API, AUTH, "https://example.test"], "*.example.test example.test", [None] * 3),
    ],
)
def test_only_a_host_that_names_a_bucket_is_kept(run, origins, named, kept):
    run([har_entry("GET /a", {}, origin=origin) for origin in origins], origin=[named])
    assert run.hosts == [each.removeprefix("https://") if each else run.own for each in kept]


def test_replay_tells_buckets_apart(tmp_path):
    entries = [har_entry("GET /a", {"in": origin[8:11]}, origin=origin) for origin in (PHOTOS, DOCS)]
    capture = write_har(tmp_path / "capture.har", entries)
    assert check(capture, evidence=capture, mode="replay", origin=["*"]).agreement == 1


def test_a_public_server_is_not_asked_for_the_recorded_host():
    request = Visit(httpx.URL("https://staging.example.test"), ()).request(Call("GET", "/", host="photos.example.test"))
    assert (request.url.host, request.headers["Host"]) == ("staging.example.test", "photos.staging.example.test")


@pytest.mark.parametrize(
    ("link", "agrees"),
    [
        ("OWN/a", True),
        ("http://docs.store.example.test/a", True),
        ("http://photos.store.example.test/a", False),
        ("https://other.test/a", False),
        ("OWN/b", False),
    ],
)
def test_a_link_to_another_origin_of_the_application(run, link, agrees):
    to_docs = {"Location": f"{DOCS}/a"}
    entries = [
        har_entry("GET /", {"link": f"{DOCS}/a"}, 201, answer_headers=to_docs, origin=each) for each in (PHOTOS, DOCS)
    ]
    result = run(entries, link, 201, link, origin=["*"])
    assert len(result.differences) == (0 if agrees else 4)


def test_a_link_that_leaves_the_application_is_compared_as_it_stands(run):
    assert run([har_entry("GET /", {"link": "https://cdn.other.test/a"})], "OWN/a").agreement == 0


@pytest.mark.parametrize(("linked", "agreement"), [("auth", 1), ("api", 0.5)])
def test_a_second_recording_has_origins_of_its_own(tmp_path, linked, agreement):
    def recording(name, domain, to):
        api, auth = f"https://api.{domain}", f"https://auth.{domain}"
        entries = [har_entry("GET /a", {"link": f"https://{to}.{domain}/b"}, origin=api)]
        return write_har(tmp_path / name, [*entries, har_entry("GET /b", {}, origin=auth)])

    probe, twin = recording("probe.har", "one.test", "auth"), recording("twin.har", "two.test", linked)
    assert check(probe, recording=twin, origin=["*"]).agreement == agreement


@pytest.mark.parametrize("mount", ["", "/next", "/shop"])
@pytest.mark.parametrize("start", ["", "OWN"])
def test_one_prefix_replaces_another_in_paths_and_links(run, mount, start):
    link = f"{start and ORIGIN}/shop/notes/first"
    entries = [
        har_entry(
            f"POST {path}", {"link": link}, 201, sent={"see": f"{ORIGIN}/shop/tags"}, answer_headers={"Location": link}
        )
        for path in ("/shop/notes", "/shopping", "/shop")
    ]
    own = f"{start}{mount}/notes/first"
    result = run(entries[::2], own, 201, own, mount, strip_prefix=["shop/"])
    assert result.agreement == 1
    assert [each.target for each in run.seen] == [f"{mount}/notes", f"{mount}/"]
    assert f"{run.own}{mount}/tags" in run.seen[1].body.decode()
    run(entries[:2], strip_prefix=["/shop"])
    assert run.seen[1].target == "/shopping"


def test_a_link_without_the_new_prefix_differs(run):
    entries = [har_entry("GET /shop/notes", {"link": f"{ORIGIN}/shop/tags"})]
    assert run(entries, "OWN/tags", mount="/next", strip_prefix=["/shop"]).agreement == 0


@pytest.mark.parametrize(
    ("prefix", "message"), [("/shpo", "no path"), ("/", "not the start"), (ORIGIN, "not the start")]
)
def test_a_prefix_that_strips_nothing_is_refused(run, prefix, message):
    with pytest.raises(InputError, match=message):
        run([har_entry("GET /shop/notes", {})], strip_prefix=[prefix])


def test_commands_and_manifests_take_the_prefix(tmp_path):
    old, new = (
        str(write_har(tmp_path / f"{name}.har", [har_entry(f"GET /{name}/notes/{n}", {"id": n}) for n in (1, 2, 3)]))
        for name in ("shop", "next")
    )
    assert main(["diff", old, new, "--env-strip-prefix=/shop", "--env-strip-prefix=/next"]) == 0
    whole, stripped = tmp_path / "whole.json", tmp_path / "stripped.json"
    main(["manifest", old, "-o", str(whole)])
    main(["manifest", old, "-o", str(stripped), "--env-strip-prefix=/shop"])
    assert [tool["path_template"] for tool in read_json(stripped)["tools"]] == ["/notes/{id}"]
    for manifest in (whole, stripped):
        assert check(new, evidence=old, manifest=manifest, strip_prefix=["/shop", "/next"]).agreement == 1


def test_the_prefix_is_an_ini_key(pytester):
    write_har(pytester.path / "probe.har", [har_entry("GET /shop/notes", {})])
    pytester.makeini("[pytest]\nenv_strip_prefix = /shop")
    with http_server() as server:
        pytester.runpytest("--probe=probe.har", f"--env-http={server.url}").assert_outcomes(passed=1)
    assert [each.target for each in server.seen] == ["/notes"]
