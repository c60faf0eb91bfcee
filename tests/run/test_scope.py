"""Which origins of a recording are the application, and which of its records are static assets."""

import json

import pytest

from pytest_envfidelity import InputError, check
from pytest_envfidelity.cli.main import main
from tests.environments.servers import http_server, reply
from tests.support import har_entry, read_json, write_har

WWW, API, AUTH = "https://www.shop.test", "https://api.shop.test", "https://auth.shop.test"
TRACKER, APART = "https://metrics.other.test", "https://shop.hosting.test"
FROM_PAGE = {"Referer": f"{WWW}/"}


def file(line, media_type, text="x", status=200, **more):
    entry = har_entry(line, status=status, **more)
    entry["response"]["content"] = {"mimeType": media_type, "size": len(text), "text": text}
    return entry


def page(origin=WWW, **more):
    return file("GET /", "text/html", "<p>", origin=origin, **more)


def cart(origin=API, price=5, **more):
    return har_entry("GET /cart", {"price": price}, origin=origin, **more)


def tracked(origin=TRACKER, **more):
    return [har_entry("POST /collect", {"ok": True}, sent={"n": n}, origin=origin, **more) for n in range(3)]


def beacon(origin):
    return har_entry("POST /beacon", status=204, sent={}, origin=origin, headers=FROM_PAGE)


@pytest.fixture
def run(tmp_path):
    def run(probe, twin=None, capture=None, **options):
        if capture:
            options["evidence"] = write_har(tmp_path / "c.har", capture)
        twin = write_har(tmp_path / "t.har", twin or probe)
        return check(write_har(tmp_path / "p.har", probe), recording=twin, **options)

    return run


def chosen(comparison):
    return {step.step.exchange.origin for step in comparison.steps if step.compared}


def skipped(comparison):
    return [step.step.exchange.call.path for step in comparison.steps if step.step.unobserved == "static-asset"]


@pytest.mark.parametrize(
    ("entries", "origin"),
    [
        ([page(), cart(), *tracked()], API),
        ([cart(headers=FROM_PAGE), *tracked(headers={"Origin": WWW})], API),
        ([page(), har_entry("GET /assets/i18n/en.json", {"a": "b"}, origin=WWW), cart()], API),
        ([page(), cart(APART, headers=FROM_PAGE)], APART),
        ([page(), cart(APART, headers=FROM_PAGE), beacon(TRACKER)], APART),
        ([page(), beacon(TRACKER)], WWW),
        ([page(), page(TRACKER), page()], WWW),
        ([page(), file("POST /login", "text/html", origin=WWW), *tracked()], WWW),
        ([file("GET /a", "application/xml", origin=API), file("GET /a.js", "text/javascript", origin=TRACKER)], API),
        ([cart(), har_entry("POST /collect", status=0, origin=TRACKER)], API),
        ([har_entry("GET /cart", status=301, origin="http://api.shop.test"), cart()], API),
        ([page("http://localhost:3000"), cart("http://127.0.0.1:8000"), *tracked()], "http://127.0.0.1:8000"),
        ([page("https://a.co.uk"), cart("https://api.a.co.uk"), *tracked("https://b.co.uk")], "https://api.a.co.uk"),
        (
            [
                cart(headers=FROM_PAGE),
                page(TRACKER, headers={"Sec-Fetch-Dest": "iframe"}),
                *tracked(headers={"Origin": TRACKER}),
            ],
            API,
        ),
    ],
)
def test_the_application_is_found_with_no_option(run, entries, origin):
    assert chosen(run(entries)) == {origin}


@pytest.mark.parametrize(
    ("entries", "both"),
    [
        ([cart(), *tracked()], (API, TRACKER)),
        ([page(), cart(), cart(AUTH), *tracked()], (API, AUTH)),
        ([page(), *tracked()], (TRACKER, WWW)),
        ([page(), beacon(WWW), cart(APART)], (APART, WWW)),
    ],
)
def test_two_origins_that_could_be_the_application_are_refused_by_name(run, entries, both):
    with pytest.raises(InputError, match=rf"(?s)p\.har: .*application: {', '.join(both)}\b.*--env-origin="):
        run(entries)


@pytest.mark.parametrize("recorded_at", [API, "http://localhost:8000"])
def test_the_capture_tells_by_its_origin_or_its_routes(run, recorded_at):
    comparison = run([cart(), *tracked()], [cart(APART, 9), *tracked()], capture=[cart(recorded_at)])
    assert [difference.pointer for difference in comparison.differences] == ["/price"]


@pytest.mark.parametrize("written", [API, "api.shop.test", "HTTPS://API.shop.test:443/"])
def test_the_manifest_tells_before_routes_do(run, tmp_path, written):
    tools = [{"name": "get_cart", "method": "GET", "path_template": "/cart"}]
    (tmp_path / "m.json").write_text(json.dumps({"manifest_format": 1, "origin": written, "tools": tools}))
    entries = [cart(), cart(AUTH), *tracked()]
    assert chosen(run(entries, capture=entries, manifest=tmp_path / "m.json")) == {API}


@pytest.mark.parametrize(
    ("given", "origins"),
    [
        (API, {API}),
        ("API.shop.test", {API}),
        ("https://api.shop.test:443/v1/", {API}),
        ("https://api.shop.test:*", {API}),
        ([API, AUTH], {API, AUTH}),
        (f"{API}, {AUTH}", {API, AUTH}),
        ("https://*.shop.test", {API, AUTH}),
        ("*", {API, AUTH, TRACKER, "https://api.shop.test.other.test"}),
    ],
)
def test_the_option_names_the_origins(run, given, origins):
    comparison = run([cart(), cart(AUTH, 6), *tracked(), cart("https://api.shop.test.other.test")], origin=given)
    assert chosen(comparison) == origins
    assert comparison.passed


def test_a_fault_on_a_further_origin_is_found(run):
    assert not run([cart(), cart(), cart(AUTH)], [cart(), cart(), cart(AUTH, 9)], origin="*.shop.test").passed


def test_files_from_other_hosts_follow_the_one_that_the_option_names(run):
    elsewhere = [cart(APART), *tracked()]
    assert run([cart(), *tracked()], elsewhere, capture=elsewhere, origin=API).passed


def test_an_option_that_names_nothing_is_refused(run):
    with pytest.raises(InputError, match=rf"--env-origin names none of its origins \({API}\)"):
        run([cart()], origin="https://apl.shop.test")
    with pytest.raises(InputError, match=r"p\.har: --env-origin names none"):
        run(tracked(), capture=[cart()], origin=API)
    with pytest.raises(InputError, match="is not an origin"):
        run([cart()], origin="https://")


def test_named_keeps_the_origin_with_most_json_and_its_assets(run):
    comparison = run([page(), cart(), *tracked(), file("GET /a.js", "text/javascript", origin=TRACKER)], ids="named")
    assert (chosen(comparison), skipped(comparison)) == ({TRACKER}, [])


def test_every_output_names_the_origins_left_out(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_har(tmp_path / "p.har", [page(), cart(), *tracked()])
    outputs = ["--env-report=r.json", "--html=r.html", "--env-markdown=r.md"]
    assert main(["compare", "p.har", "--env-recording=p.har", *outputs]) == 0
    assert f"origins left out: {TRACKER}, {WWW}\n" in capsys.readouterr().out
    assert read_json(tmp_path / "r.json")["summary"]["other_origins"] == [TRACKER, WWW]
    for name in ("r.html", "r.md"):
        assert "metrics.other.test" in (tmp_path / name).read_text("utf-8").lower().partition("origins left out")[2]


@pytest.mark.parametrize(
    "command",
    [
        "manifest p.har",
        "coverage p.har",
        "diff p.har p.har",
        "learn-rules p.har p.har",
        "compare p.har --env-evidence=p.har",
    ],
)
def test_each_command_refuses_to_guess_and_takes_the_option(tmp_path, capsys, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_har(tmp_path / "p.har", [cart(), *tracked()])
    assert main(command.split()) == 4
    assert f"{API}, {TRACKER}" in capsys.readouterr().err
    assert main([*command.split(), f"--env-origin={API}"]) == 0
    assert "collect" not in capsys.readouterr().out


def test_a_server_gets_the_calls_of_the_origin_in_the_ini_file_and_no_others(pytester):
    write_har(pytester.path / "p.har", [file("GET /a.js", "text/javascript", origin=API), cart(), *tracked()])
    pytester.makeini(f"[pytest]\nenv_probes = p.har\nenv_origin =\n  {API}\n  {AUTH}")
    with http_server(reply) as server:
        result = pytester.runpytest(f"--env-http={server.url}")
        assert main(["record", "p.har", f"--env-http={server.url}", f"--env-origin={API}", "-o", "again.har"]) == 0
    assert [seen.target for seen in server.seen] == ["/cart", "/a.js", "/cart"]
    assert result.parseoutcomes()["skipped"] == 4
    result.stdout.fnmatch_lines([f"origins left out: {TRACKER}"])


def test_a_bundle_holds_the_named_origins_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_har(tmp_path / "c.har", [cart(), har_entry("GET /me", {"id": 1}, origin=AUTH), *tracked()])
    assert main(["build", "c.har", "out", "--env-origin=*.shop.test"]) == 0
    (capture,) = (tmp_path / "out").rglob("capture.har")
    urls = [entry["request"]["url"] for entry in read_json(capture)["log"]["entries"]]
    assert urls == [f"{API}/cart", f"{API}/me"]


@pytest.mark.parametrize(("target", "status"), [(f"{APART}/home", 0), ("/home", 0), ("/login", 1), (f"{AUTH}/home", 1)])
def test_diff_compares_a_redirect_s_target_without_its_own_origin(tmp_path, target, status):
    files = [
        write_har(tmp_path / name, [har_entry("POST /login", status=302, answer_headers={"Location": to}, origin=at)])
        for name, at, to in (("a.har", API, f"{API}/home"), ("b.har", APART, target))
    ]
    assert main(["diff", *map(str, files)]) == status


NOTES = har_entry("GET /notes/1", {"id": 1})


@pytest.mark.parametrize(
    "asset",
    [
        file("GET /main.3fa9.js", "application/javascript"),
        file("GET /bundle?v=2", "text/javascript"),
        file("GET /main.js", "text/plain"),
        file("GET /main.js.map", "application/json", "{}"),
        file("GET /site.css", "", "", 304),
        file("GET /fonts/a.woff2", "application/octet-stream"),
        file("GET /logo.svg", "image/svg+xml"),
        file("GET /favicon.ico", "application/json", '{"detail": "Not Found"}', 404),
        file("GET /resize?w=5", "image/webp", headers={"Sec-Fetch-Dest": "image"}),
    ],
)
def test_a_static_asset_is_skipped_and_counts_for_nothing(run, asset):
    comparison = run([asset, NOTES], [har_entry("GET /notes/1", {"id": 1, "more": 2})])
    assert len(skipped(comparison)) == 1
    assert (comparison.report["summary"]["steps"], comparison.agreement) == (1, 0)


@pytest.mark.parametrize(
    "entries",
    [
        [file("GET /api/avatars/7.png", "image/png")],
        [file("GET /api/assets/theme.css", "text/css")],
        [file("GET /notes/1/picture.png", "image/png")],
        [file("GET /charts/7", "image/svg+xml")],
        [file("GET /search?callback=f", "text/javascript", "f([])")],
        [file("GET /prices", "text/javascript", "[1]")],
        [har_entry("GET /packages/vue.js", {"name": "vue.js"})],
        [har_entry("PUT /static/a.css", status=204, sent="b"), file("GET /static/a.css", "text/css")],
        [har_entry("POST /upload", {"url": "/media/cat.png"}, 201), file("GET /media/cat.png", "image/png")],
        [
            har_entry("POST /upload", sent="p { color: red; margin: 0 }"),
            file("GET /t.css", "text/css", "p { color: red; margin: 0 }"),
        ],
    ],
)
def test_what_an_api_route_returns_or_the_probe_wrote_is_compared(run, entries):
    wrong = json.loads(json.dumps(entries))
    wrong[-1]["response"]["content"]["text"] = "something else altogether, and longer"
    assert run([NOTES, *entries]).passed
    assert not run([NOTES, *entries], [NOTES, *wrong]).passed


def test_a_write_that_only_mentions_an_asset_did_not_write_it(run):
    script, style = file("GET /app.js", "text/javascript"), file("GET /app.css", "text/css")
    report = har_entry("POST /errors", {}, sent={"in": "/app.js"})
    form = file("POST /login", "text/html", '<link href="/app.css">')
    assert skipped(run([script, report, form, script, style])) == ["/app.js", "/app.js", "/app.css"]


def test_a_probe_of_assets_alone_is_refused(run):
    with pytest.raises(InputError, match="nothing in it but static assets"):
        run([file("GET /app.js", "text/javascript")])


def test_a_second_file_for_one_option_is_refused(capsys, pytester):
    assert main(["compare", "p.har", "--env-evidence", "a.har", "--env-evidence=b.har"]) == 4
    assert "--env-evidence: is given twice, as a.har and as b.har" in capsys.readouterr().err
    result = pytester.runpytest("--probe=p.har", "--env-rules=a.json", "--env-rules=b.json")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*--env-rules: is given twice*"])


@pytest.mark.parametrize("method", ["GET,", "GET POST", "GET|POST", "*", " ", "PSOT", "DELTE", "PATH"])
def test_a_manifest_with_no_such_method_is_refused(run, tmp_path, method):
    tools = [{"name": name, "method": name, "path_template": "/cart"} for name in ("get", "PURGE")]
    path = tmp_path / "m.json"
    path.write_text(json.dumps({"manifest_format": 1, "tools": tools}))
    assert run([cart()], manifest=path).passed
    path.write_text(json.dumps({"manifest_format": 1, "tools": [tools[0], tools[1] | {"method": method}]}))
    with pytest.raises(InputError, match=r"tool PURGE: .* is not an HTTP method"):
        run([cart()], manifest=path)
