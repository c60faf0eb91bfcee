"""Rules, known disagreements and reports on bodies that are no JSON."""

import json

import pytest

from pytest_envfidelity.cli.main import main
from tests.support import har_entry, read_json, write_har

MEMBER = "<member><Name>%s</Name><Zone>%s</Zone></member>"


def groups(*zones, rest=""):
    return f"<Groups>{''.join(MEMBER % pair for pair in zip('abc', zones, strict=False))}{rest}</Groups>"


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(live, env, label="text/xml"):
        for name, text in (("probe.har", live), ("twin.har", env)):
            entry = har_entry("GET /api/groups")
            entry["response"]["content"] = {"mimeType": label, "text": text, "size": len(text)}
            write_har(tmp_path / name, [entry])

    return write


@pytest.fixture
def passes(tmp_path, record):
    def run(live, env, *more, label="text/xml", **files):
        record(live, env, label)
        for option, document in files.items():
            (tmp_path / f"{option}.json").write_text(json.dumps(document), encoding="utf-8")
        named = [f"--env-{option}={option}.json" for option in ("rules", "accepted", "known") if option in files]
        code = main(["compare", "--probe=probe.har", "--env-recording=twin.har", *named, *more])
        assert code in (0, 1)
        return code == 0

    return run


def rules(path, kind="ignore", **members):
    return {"rules_format": 1, "rules": [{"path": path, "rule": kind, "reason": "noise", **members}]}


@pytest.mark.parametrize(
    "path", ["/Groups/member/Zone", "$.Groups.member[*].Zone", "body.Groups.member[].Zone", "$..Zone"]
)
def test_a_rule_fits_one_element_and_several(passes, path):
    assert passes(groups("east"), groups("west"), rules=rules(path))
    assert passes(groups("east", "east"), groups("west", "north"), rules=rules(path))
    assert not passes(groups("east", "east"), groups("west"), rules=rules(path))
    assert not passes(groups("east"), groups("west").replace(">a<", ">z<"), rules=rules(path))


@pytest.mark.parametrize("path", ["body[]", "$.Groups.*.member", "/Groups/member/1"])
def test_a_rule_reaches_no_further(passes, path):
    assert not passes(groups("east"), groups("west"), rules=rules(path))


def test_a_rule_for_the_whole_text_still_works_on_the_text(passes):
    zone = rules("$", "regex", pattern="<Zone>[a-z]+</Zone>", replace="<zone>")
    assert passes(groups("east"), groups("west"), rules=zone)
    assert not passes(groups("east"), groups("west", rest="<More/>"), rules=zone)
    block = rules("body", "regex", pattern=r"(?s)begin.*end", replace="")
    assert passes("a\nbegin\nx\nend", "a\nbegin\ny\nz\nend", label="text/plain", rules=block)
    assert not passes("a\nbegin\nx\nend", "b\nbegin\ny\nend", label="text/plain", rules=block)
    assert passes(groups("east"), "<Other/>", rules=rules("$"))


def test_a_rule_names_a_line_by_its_number(passes):
    assert passes("a\nb\nc", "a\nx\nc", label="text/plain", rules=rules("/2"))
    assert not passes("a\nb\nc", "a\nb\nx", label="text/plain", rules=rules("/2"))


def test_sorted_lines_agree(passes):
    assert passes("a\nb\nc", "c\na\nb", label="text/plain", rules=rules("$", "sort"))
    assert not passes("a\nb\nc", "c\na\nx", label="text/plain", rules=rules("$", "sort"))


def test_an_accepted_change_of_the_whole_text_still_holds(passes):
    change = {"path": "body", "category": "value", "to": groups(), "approver": "the owner", "reason": "meant"}
    accepted = {"accepted_format": 1, "accepted": [change]}
    assert passes(groups("east"), groups(), accepted=accepted)
    assert not passes(groups("east"), groups("west"), accepted=accepted)


def test_rules_are_learned_at_an_element(passes, record, tmp_path):
    record(groups("east"), groups("west"))
    assert main(["learn-rules", "probe.har", "twin.har", "-o", "learned.json"]) == 0
    learned = read_json(tmp_path / "learned.json")
    assert [rule["path"] for rule in learned["rules"]] == ["body.Groups.member.Zone"]
    assert passes(groups("east", "west"), groups("west", "east"), rules=learned)


def test_a_known_entry_of_format_1_covers_the_body_until_it_is_updated(passes, tmp_path):
    whole = [{"category": "value", "pointer": ""}]
    known = {"known_format": 1, "steps": [{"probe": "probe.har", "request": "GET /api/groups", "differences": whole}]}
    assert passes(groups("east"), "<Other/>", known=known)
    assert passes(groups("east"), groups("west"), "--env-update-known", known=known)
    known = read_json(tmp_path / "known.json")
    assert [mark["pointer"] for mark in known["steps"][0]["differences"]] == ["/Groups/member/Zone"]
    assert passes(groups("east", "south"), groups("west", "south"), known=known)
    assert not passes(groups("east"), groups("west", rest="<More/>"), known=known)


@pytest.mark.parametrize("pattern", [{"pointer": ""}, {"category": "value"}, {"category": "value", "pointer": "/**"}])
def test_a_pattern_of_format_1_covers_the_body_also_once_updated(passes, tmp_path, pattern):
    assert passes(groups("east"), groups(), "--env-update-known", known={"known_format": 1, "patterns": [pattern]})
    known = read_json(tmp_path / "known.json")
    assert known["steps"] == []
    assert passes(groups("east"), "<Other/>", known=known)


def test_a_new_pattern_covers_what_it_names(passes):
    known = {"known_format": 2, "patterns": [{"category": "value", "pointer": "/Groups/member/Zone"}]}
    assert passes(groups("east", "east"), groups("west", "west"), known=known)
    assert not passes(groups("east"), groups(), known={"known_format": 2, "patterns": [{"category": "value"}]})


@pytest.mark.parametrize(
    ("label", "template"),
    [
        ("text/plain", "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"),
        ("text/xml", "<r><Password>%s</Password></r>"),
        ("text/xml", "<r><Password kind='plain'>%s</Password></r>"),
        ("text/xml", "<r><field name='password'>%s</field></r>"),
        ("text/csv", "user,password\nann,%s\n"),
        ("text/event-stream", 'data: {"password": "%s"}\n\n'),
    ],
)
def test_no_output_holds_a_secret(passes, tmp_path, capsys, label, template):
    outputs = ["--env-report=out.json", "--html=out.html", "--env-update-known"]
    live, env = template % "horsestaple", template % "batterymoon"
    assert not passes(live, env, label=label)
    passes(live, env, *outputs, label=label, known={"known_format": 2})
    written = [(tmp_path / name).read_text(encoding="utf-8") for name in ("out.json", "out.html", "known.json")]
    for text in (capsys.readouterr().out, *written):
        assert "horsestaple" not in text
        assert "batterymoon" not in text
