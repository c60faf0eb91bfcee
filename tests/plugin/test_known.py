import json
import shutil

import jsonschema
import pytest

from pytest_envfidelity import InputError, check
from pytest_envfidelity.core.schemas import load_schema
from pytest_envfidelity.report.advice import next_step
from tests.plugin.fakes import BROKEN
from tests.support import START, har_entry, read_json, write_har

KNOWN = "--env-known=known.json"


def edit(path, change):
    document = read_json(path)
    change(document)
    path.write_text(json.dumps(document), encoding="utf-8")


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_from_red_to_green_and_red_again_on_a_real_application(pytester, corpus, workers):
    shutil.copytree(corpus / "json-server", pytester.path, dirs_exist_ok=True)

    def run(*more):
        arguments = ["--env-evidence=capture.har", "--env-mode=replay", "--env-report=r.json"]
        arguments += ["--probe=probes/errors.har", "--probe=probes/crud.har"]
        return pytester.runpytest(*arguments, "--env-transcript=said", *more, *workers), read_json(
            pytester.path / "r.json"
        )

    red, before = run()
    assert red.ret == 1
    assert run(KNOWN, "--env-update-known")[0].ret == 0
    jsonschema.validate(read_json(pytester.path / "known.json"), load_schema("known"))
    green, after = run(KNOWN)
    assert (green.ret, green.parseoutcomes()["xfailed"]) == (0, red.parseoutcomes()["failed"])
    assert after["summary"]["agreement"] == before["summary"]["agreement"]

    (errors,) = (probe["results"] for probe in before["probes"] if probe["label"] == "errors.har")
    ordinal = next(step["ordinal"] for step in errors if step["method"] == "DELETE" and not step["equal"])
    probe = pytester.path / "probes/errors.har"
    edit(probe, lambda har: har["log"]["entries"][ordinal]["response"].update(status=418))
    changed, _ = run(KNOWN)
    assert (changed.ret, changed.parseoutcomes()["failed"]) == (1, 1)
    changed.stdout.fnmatch_lines(["*application's status was *, now 418"])

    said = next(e for e in read_json(pytester.path / "said/errors.har")["log"]["entries"] if e["_ordinal"] == ordinal)
    edit(probe, lambda har: har["log"]["entries"][ordinal].update(response=said["response"]))
    fixed, _ = run(KNOWN)
    assert (fixed.ret, fixed.parseoutcomes()["failed"]) == (1, 1)
    fixed.stdout.fnmatch_lines(["Agrees now*", "Drop its entry with --env-update-known."])


@pytest.mark.parametrize("app", ["json-server", "kinto", "vendure"])
def test_entries_survive_another_recording_of_a_real_application(corpus, tmp_path, app):
    options = {"evidence": corpus / app / "capture.har", "mode": "predict", "ids": "inferred", "known": tmp_path / "k"}
    check(corpus / app / "probes", update_known=True, **options)
    again = check(corpus / app / "twins", **options).report
    differing = [step for probe in again["probes"] for step in probe["results"] if not step["equal"]]
    assert {step["known"]["state"] for step in differing} == {"known"}


def test_a_partial_run_keeps_what_it_did_not_test(project, run):
    run("--probe=probes", KNOWN, "--env-update-known")
    whole = (project.path / "known.json").read_bytes()
    for selection in (["--probe=probes", "-k", "009"], ["--probe=probes/browser.json"]):
        assert run(*selection, KNOWN, "--env-update-known").ret == 0
        assert (project.path / "known.json").read_bytes() == whole


@pytest.mark.parametrize(
    "conftest", [BROKEN, "def pytest_runtest_call(item):\n    if '005' in item.name: raise KeyboardInterrupt"]
)
def test_a_failed_or_interrupted_run_leaves_the_file(project, run, conftest):
    path = project.path / "known.json"
    path.write_text('{"known_format": 1}', encoding="utf-8")
    project.makeconftest(conftest)
    result = project.runpytest(
        "--env-evidence=c.json", "--probe=probes", KNOWN, "--env-update-known", no_reraise_ctrlc=True
    )
    assert result.ret != 0
    assert path.read_text(encoding="utf-8") == '{"known_format": 1}'


def test_the_reason_shows_in_pytests_summary(project, run):
    run("--probe=probes", KNOWN, "--env-update-known")
    edit(project.path / "known.json", lambda known: known["steps"][0].update(reason="no pages"))
    run("--probe=probes", KNOWN, "-rx").stdout.fnmatch_lines(["XFAIL *known disagreement: no pages"])


class Shop:
    """Compares `probe` with `other`, two lists of (request line, answer)."""

    def __init__(self, folder):
        self.folder, self.known = folder, folder / "known.json"

    def run(self, probe, other, start=START, **options):
        for name, steps in (("probes", probe), ("other", other)):
            write_har(self.folder / name / "p.har", [har_entry(*step) for step in steps], start)
        found = check(self.folder / "probes", recording=self.folder / "other", known=self.known, **options)
        self.report = found.report
        self.states = [step.get("known", {}).get("state") for step in found.report["probes"][0]["results"]]
        return found.passed

    def edit(self, change):
        edit(self.known, change)


TEA = [("GET /items/1", {"name": "tea", "price": 3})]
DEAR_TEA = [("GET /items/1", {"name": "tea", "price": 4})]


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    assert shop.run(TEA, DEAR_TEA, update_known=True)
    return shop


def test_an_entry_records_statuses_places_and_values(shop):
    (entry,) = read_json(shop.known)["steps"]
    assert (entry["probe"], entry["request"]) == ("p.har", "GET /items/*")
    assert (entry["live_status"], entry["env_status"]) == (200, 200)
    assert entry["differences"] == [{"category": "value", "pointer": "/price", "live": "3", "env": "4"}]


@pytest.mark.parametrize("answer", [{"name": "chai", "price": 4}, {"name": "tea"}, {"name": "chai", "price": 3}])
def test_a_new_or_changed_difference_fails(shop, answer):
    assert not shop.run(TEA, [("GET /items/1", answer)])
    assert shop.states == ["changed"]


def test_an_entry_survives_other_ids_and_inserted_steps_of_the_same_request(shop):
    inserted = [("GET /items/7", {"name": "tea", "price": 3}), ("GET /items/8", {"name": "milk", "price": 1})]
    again = [("GET /items/7", {"name": "tea", "price": 3})]
    assert shop.run(inserted + again, [*inserted, ("GET /items/7", {"name": "tea", "price": 4})])
    assert shop.states == [None, None, "known"]


def test_an_entry_survives_other_ids_as_keys(tmp_path):
    shop = Shop(tmp_path)
    for key, update in (("17", True), ("23", False)):
        sides = ([("GET /items", {key: {"price": price}})] for price in (3, 4))
        assert shop.run(*sides, update_known=update)


def test_a_difference_that_moves_to_another_item_fails_unless_the_application_reordered(tmp_path):
    def listing(*items):
        return [("GET /items", [{"name": name, "price": price} for name, price in items])]

    shop = Shop(tmp_path)
    shop.run(listing(("a", 1), ("b", 1)), listing(("a", 2), ("b", 1)), update_known=True)
    assert not shop.run(listing(("a", 1), ("b", 1)), listing(("a", 1), ("b", 2)))
    assert shop.run(listing(("b", 1), ("a", 1)), listing(("b", 1), ("a", 2)))


def test_notes_are_kept_on_update_and_reported(shop):
    notes = {"reason": "prices are rounded", "link": "https://tracker.test/7", "expires": "2999-01-01"}
    shop.edit(lambda known: known["steps"][0].update(notes, owner="billing"))
    assert shop.run(TEA, [("GET /items/1", {"name": "tea"})], update_known=True)
    assert (notes | {"owner": "billing"}).items() <= read_json(shop.known)["steps"][0].items()
    assert shop.report["probes"][0]["results"][0]["known"] == {"state": "known", **notes}


def test_an_expired_entry_fails_and_an_update_does_not_renew_it(shop):
    shop.edit(lambda known: known["steps"][0].update(expires="2020-01-01"))
    assert not shop.run(TEA, DEAR_TEA, update_known=True)
    assert shop.states == ["expired"]


def test_an_update_drops_a_fixed_entry(shop):
    assert not shop.run(TEA, TEA)
    assert shop.run(TEA, TEA, update_known=True)
    assert read_json(shop.known)["steps"] == []


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [
        ({"tool": "get_items*"}, True),
        ({"category": "value"}, True),
        ({"pointer": "/**/price"}, True),
        ({"pointer": "/*", "probe": "p.har"}, True),
        ({"pointer": "/*/price"}, False),
        ({"category": "value", "tool": "put_*"}, False),
        ({"category": "value", "probe": "q.har"}, False),
        ({"category": "value", "expires": "2020-01-01"}, False),
    ],
)
def test_patterns(shop, pattern, covers):
    shop.edit(lambda known: known.update(steps=[], patterns=[pattern]))
    assert shop.run(TEA, DEAR_TEA) is covers


def test_a_pattern_does_not_hide_other_differences_and_survives_an_update(shop):
    shop.edit(lambda known: known.update(steps=[], patterns=[{"pointer": "/price"}]))
    worse = [("GET /items/1", {"name": "chai", "price": 4})]
    assert not shop.run(TEA, worse)
    shop.run(TEA, worse, update_known=True)
    known = read_json(shop.known)
    assert known["patterns"] == [{"pointer": "/price"}]
    assert known["steps"][0]["differences"] == [
        {"category": "value", "pointer": "/name", "live": '"tea"', "env": '"chai"'}
    ]


def test_stale_entries_are_reported_and_dropped_by_an_update(shop):
    shop.edit(lambda known: known.update(patterns=[{"category": "order"}]))
    other = [("GET /shelves", [])]
    assert shop.run(other, other)
    assert "p.har: GET /items/*" in json.dumps(shop.report)
    assert "pattern category order" in json.dumps(shop.report)
    shop.run(other, other, update_known=True)
    assert read_json(shop.known)["steps"] == []


def test_probes_with_one_name_keep_their_own_entries(tmp_path):
    write_har(tmp_path / "other.har", [har_entry(*TEA[0])])
    probes = [
        write_har(tmp_path / name / "p.har", [har_entry(*steps[0])]) for name, steps in (("a", TEA), ("b", DEAR_TEA))
    ]
    options = {"evidence": tmp_path / "other.har", "mode": "replay", "known": tmp_path / "known.json"}
    check(probes, update_known=True, **options)
    assert [entry["probe"] for entry in read_json(tmp_path / "known.json")["steps"]] == ["b/p.har"]
    assert check(probes[0], **options).passed
    assert check(probes[1], **options).passed


def test_credentials_stay_out_of_the_file(tmp_path):
    shop = Shop(tmp_path)
    line = "GET /items?api_key=opensesame"
    shop.run([(line, {"a": 1})], [(line, {"a": 2})], update_known=True)
    assert "opensesame" not in shop.known.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"known_format": 3}, "Upgrade"),
        (
            {"steps": [{"probe": "p", "request": "GET /", "differences": [{"category": "valeu", "pointer": ""}]}]},
            "'value'",
        ),
        (
            {"steps": [{"probe": "p", "request": "GET /", "differences": [{"category": "value", "pointer": "a"}]}]},
            "slash",
        ),
        (
            {
                "steps": [
                    {"probe": "p", "request": "database", "differences": [{"category": "row-lots", "pointer": ""}]}
                ]
            },
            "row-lost",
        ),
        ({"patterns": [{"catagory": "value"}]}, "Did you mean 'category'"),
        ({"patterns": [{"reason": "everything"}]}, "at least one of"),
        ({"patterns": [{"category": "value", "expires": "1/2/2027"}]}, "YYYY-MM-DD"),
    ],
)
def test_a_bad_file_is_refused(shop, change, message):
    shop.edit(lambda known: known.update(change))
    with pytest.raises(InputError, match=message):
        shop.run(TEA, DEAR_TEA)


def test_an_update_may_start_from_an_empty_file(shop):
    shop.known.write_bytes(b"")
    assert shop.run(TEA, DEAR_TEA, update_known=True)


def test_entries_of_a_deleted_probe_are_reported_and_kept(shop):
    shop.edit(lambda known: known["steps"].append(known["steps"][0] | {"probe": "gone.har"}))
    assert shop.run(TEA, DEAR_TEA, update_known=True)
    assert shop.report["stale_known"] == ["probe gone.har, which is not beside the others"]
    assert next_step(shop.report).options == ()  # an update would not help
    assert len(read_json(shop.known)["steps"]) == 2
