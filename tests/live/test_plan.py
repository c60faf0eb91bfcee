import gzip
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core.errors import InputError, Refused
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.live.baseline import outline_live
from pytest_envfidelity.live.plan import Progress, is_plan, read_plan
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, write_har

SAVING = "steps:\n  - {path: /first, save: {it: /it}}\n"


@pytest.fixture
def plan_of(tmp_path):
    def read(text, name="plan.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_plan(tmp_path / name)

    return read


def last_call(plan, saved=None):
    progress = Progress(plan)
    progress.save(plan.steps[0], Answer.json(200, {"it": saved}))
    return progress.call(plan.steps[-1])


@pytest.mark.parametrize(
    "written",
    ["no", "yes", "on", "off", "007", "0o17", "0x1F", "1_000", "12:30", "2026-01-01", "+1", ".5", ".inf", "="],
)
def test_what_yaml_would_convert_reaches_the_server_as_written(plan_of, written):
    fields = f"      {written}: {written}\n"
    call = last_call(
        plan_of(f"steps:\n  - path: /\n    query:\n{fields}    headers:\n      A: {written}\n    json:\n{fields}")
    )
    assert (call.query, call.header("a"), call.body.value) == (((written, written),), written, {written: written})


def test_numbers_keep_their_spelling(plan_of):
    call = last_call(
        plan_of(
            "steps:\n  - path: /\n    query: {v: 1.10, on: true}\n    json: [1.10, 1e3, -0, True, null, '1', "
            + "9" * 30
            + "]"
        )
    )
    assert call.query_string == "v=1.10&on=true"
    assert call.body.text == '[1.10,1e3,-0,true,null,"1",' + "9" * 30 + "]"


@pytest.mark.parametrize(
    ("saved", "target"),
    [("a/b?c#d&e f", "a%2Fb%3Fc%23d%26e%20f"), ("..", "%2E%2E"), ("é%41", "%C3%A9%2541"), (7, "7"), (False, "false")],
)
def test_saved_values_are_quoted_in_path_and_query(plan_of, saved, target):
    call = last_call(plan_of(SAVING + "  - path: /x/{it}?a={it}\n    query: {b: {it}}"), saved)
    assert call.path == f"/x/{target}"
    assert [value for _, value in call.query] == [saved if isinstance(saved, str) else target] * 2


def test_a_written_path_is_quoted_once(plan_of):
    call = last_call(plan_of("steps:\n  - path: '/a b/é/%2F/100%/#1?q=a b&r=%26'\n    query: {tag: [x, y z]}"))
    assert call.target == "/a%20b/%C3%A9/%2F/100%25/%231?q=a%20b&r=%26&tag=x&tag=y%20z"


def test_a_placeholder_alone_keeps_its_type_in_json(plan_of):
    plan = plan_of(SAVING + "  - path: /\n    json: {a: {it}, b: '{it}', c: 'no. {it}', d: '{it:text}', '{it}': 1}")
    assert last_call(plan, 7).body.value == {"a": 7, "b": 7, "c": "no. 7", "d": "7", "7": 1}


@pytest.mark.parametrize(
    ("content_type", "sent"),
    [("application/json", 'a\\"b&'), ("application/x-www-form-urlencoded", "a%22b%26"), ("text/plain", 'a"b&')],
)
def test_a_value_in_a_raw_body_is_quoted_for_its_content_type(plan_of, content_type, sent):
    plan = plan_of(SAVING + f"  - path: /\n    headers: {{Content-Type: {content_type}}}\n    body: <{{it}}>")
    assert last_call(plan, 'a"b&').body.text == f"<{sent}>"


def test_a_form(plan_of):
    call = last_call(plan_of("steps:\n  - {method: post, path: /, form: {a: [1, 007], b: x&y}}"))
    assert (call.method, call.body.text) == ("POST", "a=1&a=007&b=x%26y")
    assert call.body.media_type == "application/x-www-form-urlencoded"


def test_braces_that_are_no_placeholder_stay(plan_of):
    plan = plan_of(
        SAVING + "  - path: /\n    json: ['{books{title}}', '{ a }', '\\{it}', '\\${HOME}', '{a(b:{it}){c}}']"
    )
    assert last_call(plan, 7).body.value == ["{books{title}}", "{ a }", "{it}", "${HOME}", "{a(b:7){c}}"]


def test_a_saved_link_is_followed_without_its_host(plan_of):
    plan = plan_of("steps:\n  - {path: /, save: {next: 'header:Next-Page'}}\n  - path: {next}")
    progress = Progress(plan)
    progress.save(plan.steps[0], Answer(200, headers=(("next-page", "https://other.test/a/b?page=2%3D#top"),)))
    assert progress.call(plan.steps[1]).target == "/a/b?page=2%3D"


def test_a_saved_value_cannot_add_a_header(plan_of):
    with pytest.raises(Refused, match="line break"):
        last_call(plan_of(SAVING + "  - {path: /, headers: {A: {it}}}"), "x\r\nB: y")


def test_a_value_that_is_saved_again_and_missing_is_not_the_old_one(plan_of):
    plan = plan_of(SAVING)
    progress = Progress(plan)
    progress.save(plan.steps[0], Answer.json(200, {"it": 1}))
    assert progress.save(plan.steps[0], Answer.json(500, {})) == [("it", "/it")]
    assert progress.saved == {}


def test_secrets_are_sent_and_never_shown(plan_of, monkeypatch):
    monkeypatch.setenv("KEY", "x9")
    plan = plan_of("headers:\n  Authorization: Bearer ${KEY}\nsteps:\n  - path: /a?k=${KEY}\n    json:\n      - ${KEY}")
    call, shown = last_call(plan), Progress(plan).shown_call(plan.steps[0])
    assert (call.target, call.body.value, call.own_headers) == ("/a?k=x9", ["x9"], (("Authorization", "Bearer x9"),))
    assert "x9" not in repr((shown, plan.recording().exchanges, plan.variables.keys(), plan.steps))


def test_a_step_replaces_or_drops_the_plans_headers(plan_of):
    plan = plan_of("headers: {A: 1, B: 2, C: 3}\nsteps:\n  - {path: /, headers: {a: 4, B: ''}}")
    assert last_call(plan).own_headers == (("a", "4"), ("C", "3"))


def test_anchors_and_merges(plan_of):
    plan = plan_of("definitions: [&tea {item: tea, n: 1}]\nsteps:\n  - {path: /, json: {<<: *tea, n: 2, s: !!str 5}}")
    assert last_call(plan).body.value == {"item": "tea", "n": 2, "s": "5"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps:\n  - path: /\n  - path: /\n    metod: POST", "line 4: unknown member 'metod'. Did you mean 'method'?"),
        ("steps:\n  - path: /\n  - method: GET", "line 3: 'path' is a required property"),
        ("steps:\n  - path: http://app.test/", "line 2: .*Start the path with a slash"),
        ("steps:\n  - path: /\n    query:\n      a: {b: c}", "line 4: .* has the wrong type"),
        ("steps:\n  - path: /\n    save:\n      a: id", "line 4: .*Give a JSON pointer"),
        ("steps:\n  - path: /\n    json: 1\n    body: x", "line 4: the step has both json and body"),
        ("steps:\n  - path: /\n    path: /b", "line 3: 'path' is given twice"),
        ("steps:\n  - path: /\n    json:\n      colour: #fff", "line 4: 'colour' has no value"),
        ("steps:\n  - path: /\n    json: {note: red, green}", "line 3: 'green' has no value"),
        ("steps:\n  - path: /\n    json:\n      name: Null", "line 4: Null can be read in two ways"),
        ("steps:\n  - path: /\n    json: !!python/object:os.system x", "line 3: the tag"),
        ("steps:\n  - path: /\n    headers: {Content-Length: 1}", "line 3: Content-Length is set for each call"),
        ('steps:\n  - path: /\n    headers: {A: "x\\ny"}', "line 3: the header A holds a line break"),
        ("steps:\n  - path: /${NO_SUCH_VARIABLE}", "line 2: the environment variable NO_SUCH_VARIABLE is not set"),
        ("steps:\n  - path: /{a}\n    save: {a: /id}", "line 2: no earlier step saves {a}"),
        ("steps:\n  - {path: /, save: {order: /id}}\n  - {path: /, body: '{\"a\": {ordr}}'}", "line 3: .*mean {order}"),
        ("steps:\n  - {path: /a/{b}}", "line 2: not YAML .*Quote"),
        ("steps:\n\t- path: /", "line 2: not YAML .*not tabs"),
        ("steps:\n  - path: /\x01", "line 2: YAML forbids"),
        ('steps:\n  - path: "\\UFFFFFFFF"', "not YAML"),
        ("steps: &a [*a]", "line 1: no anchor &a"),
        ("steps: [{path: /}]\n---\nsteps: []", "line 3: a second document"),
        ("plan_format: 2\nsteps: [{path: /}]", "line 1: .*reads plan_format 1"),
        ("steps: []", "line 1: .*at least one request"),
        ("- path: /", "line 1: this is not a plan"),
        ("# nothing yet", "holds no plan"),
        ("steps: " + "[" * 5000, "nested past the limit"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9)),
            "limit of 1,000,000",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named_with_its_line(plan_of, text, message):
    with pytest.raises(InputError, match=f"plan.yaml: .*{message}"):
        plan_of(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n\t"steps": [\n\t\t{"path": "/"},\n\t\t{"pth": "/"}\n\t]\n}', "line 4: unknown member 'pth'"),
        ('{"steps": [\n{"path": "/", "json": NaN}]}', "line 2: NaN can be read in two ways"),
        ('{\n"steps": [\n{"path": "/"},\n]}', "not JSON .*line [34]"),
    ],
)
def test_a_mistake_in_json_has_its_line_too(plan_of, text, message):
    with pytest.raises(InputError, match=message):
        plan_of(text, "plan.json")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: f"---\n{text}...\n".encode(),
    ],
)
def test_a_plan_reads_the_same_however_it_was_saved(plan_of, save):
    assert last_call(plan_of(save("steps:\n  - path: /\n    body: |\n      é\n      b\n"))).body.text == "é\nb\n"


_TEXT = st.text(st.characters(exclude_characters="{", exclude_categories=["Cs"]), max_size=8)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(_VALUES)
def test_any_json_value_is_sent_as_a_program_wrote_it(plan_of, value):
    document = {"steps": [{"path": "/", "json": value}]}
    assert last_call(plan_of(json.dumps(document, indent="\t"), "plan.json")).body.value == value
    assert last_call(plan_of(yaml.safe_dump(document))).body.value == value


def test_plans_are_told_from_recordings(tmp_path, order_plan):
    (tmp_path / "plan.json").write_text('{"steps": []}', encoding="utf-8")
    (tmp_path / "broken.json").write_text('{"steps": [,', encoding="utf-8")
    har = write_har(tmp_path / "probe.json", [har_entry("GET /", {"steps": []})])
    found = [is_plan(path) for path in (order_plan, tmp_path / "plan.json", tmp_path / "broken.json", har)]
    assert found == [True, True, True, False]


def test_steps_are_named_without_a_manifest_and_by_one(order_plan, tmp_path):
    plan = read_plan(order_plan)
    assert [step.name for step in outline_live(plan, None)] == ["post_orders-order", "get_orders_by_order"]
    capture = write_har(tmp_path / "c.har", [har_entry(f"GET /orders/{number}", {"id": number}) for number in (1, 2)])
    assert outline_live(plan, infer_manifest([read_recording(capture)]))[1].tool == "get_orders_by_id"
