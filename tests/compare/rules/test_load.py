import codecs
import gzip
import json

import pytest

from pytest_envfidelity.compare.rules.load import load_leniency
from pytest_envfidelity.core.errors import InputError

RULE = {"path": "body.at", "rule": "ignore", "reason": "the time of the call"}
CHANGE = {"path": "body.message", "approver": "the API's owner", "reason": "new wording"}


def without(entry, key):
    return {name: value for name, value in entry.items() if name != key}


@pytest.fixture
def refusal(tmp_path):
    def run(document, accepted=False):
        path = tmp_path / "file.json"
        path.write_text(json.dumps(document), encoding="utf-8")
        with pytest.raises(InputError) as caught:
            load_leniency(*((None, path) if accepted else (path, None)))
        assert caught.value.source == str(path)
        return str(caught.value)

    return run


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.encode("utf-16"), lambda text: gzip.compress(codecs.BOM_UTF8 + text.encode())],
)
@pytest.mark.parametrize("version", [{}, {"rules_format": 1}])
def test_loads_with_or_without_a_version_however_it_was_saved(tmp_path, save, version):
    (tmp_path / "rules.json").write_bytes(save(json.dumps({**version, "rules": [RULE, RULE]})))
    labels = load_leniency(tmp_path / "rules.json", None).rule_labels
    assert labels == ("rules[0] (body.at): ignore", "rules[1] (body.at): ignore")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (without(RULE, "reason"), "'reason' is a required"),
        ({**RULE, "reason": "  "}, "Say why this is noise"),
        ({**without(RULE, "reason"), "reasn": "x"}, "Did you mean 'reason'?"),
        ({**RULE, "rule": "ignor"}, "Did you mean 'ignore'?"),
        ({**RULE, "digits": 2}, "'digits' belongs to the rule 'round'"),
        ({**RULE, "tool": []}, "'tool'"),
        ({**RULE, "tool": "a", "table": "b"}, "Write one rule for each"),
        ({**RULE, "rule": "regex"}, "'pattern'"),
        ({**RULE, "rule": "regex", "pattern": "("}, "no regular expression"),
        ({**RULE, "rule": "regex", "pattern": "(a)", "replace": r"\2"}, "'replace' does not fit"),
        ({**RULE, "rule": "regex", "pattern": "a", "replace": "\\"}, "'replace' does not fit"),
        ({**RULE, "rule": "regex", "pattern": "((a{999}){999}){999}"}, "too large"),
        ({**RULE, "rule": "round"}, "'digits'"),
        ({**RULE, "rule": "round", "digits": 10**6}, "from -30 to 30"),
        ({**RULE, "rule": "round", "digits": 2, "mode": "half-up"}, "Did you mean 'half_up'?"),
        ({**RULE, "rule": "tolerance"}, "abs, rel"),
        ({**RULE, "rule": "tolerance", "abs": "-1"}, "'abs' is not a number of 0 or more"),
        ({**RULE, "rule": "tolerance", "rel": "5%"}, "'rel' is not a number"),
        ({**RULE, "rule": "tolerance", "abs": float("nan")}, "'abs' is not a number"),
        ({**RULE, "rule": "sort", "by": "a["}, "does not parse"),
    ],
)
def test_a_bad_rule_is_named(refusal, rule, message):
    error = refusal({"rules": [RULE, rule]})
    assert "rules[1] (body.at)" in error
    assert message in error


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"rules": [{**RULE, "path": "body.items["}]}, "does not parse: it cannot be read from character 11 on"),
        ({"rules": ["body.at"]}, "rules[0]: "),
        ({"rule": []}, "Did you mean 'rules'?"),
        ({"rules": {}}, "wrong type"),
        ([RULE], "wrong type"),
        ({"rules": [], "rules_format": 3, "news": 1}, "later release"),
        ({"accepted": [CHANGE]}, "give 'accepted' to --env-accepted"),
    ],
)
def test_a_bad_rules_file(refusal, document, message):
    assert message in refusal(document)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"accepted": [without(CHANGE, "approver")]}, "accepted[0] (body.message): 'approver' is a required"),
        ({"accepted": [{**CHANGE, "approver": ""}]}, "Say who approved"),
        ({"accepted": [without(CHANGE, "reason")]}, "'reason' is a required"),
        ({"accepted": [{**CHANGE, "case": ["a"]}]}, "Did you mean 'cases'?"),
        ({"accepted": [{**CHANGE, "cases": []}]}, "leave 'cases' out"),
        ({"accepted": [{**CHANGE, "path": "$."}]}, "does not parse"),
        ({"accepted": [], "rules": []}, "give 'rules' to --env-rules"),
    ],
)
def test_a_bad_accepted_file(refusal, document, message):
    assert message in refusal(document, accepted=True)


def test_a_name_given_twice_is_refused(tmp_path):
    path = tmp_path / "rules.json"
    path.write_text(f'{{"rules": [{json.dumps(RULE)}], "rules": []}}', encoding="utf-8")
    with pytest.raises(InputError, match="'rules' twice"):
        load_leniency(path, None)


def test_a_digest_follows_the_content_and_not_its_spelling(tmp_path):
    def digests(rule, **style):
        path = tmp_path / "rules.json"
        path.write_text(json.dumps({"rules": [rule]}, **style), encoding="utf-8")
        return load_leniency(path, None).digests

    assert digests(RULE) == digests(RULE, indent=2, sort_keys=True) != digests(RULE | {"path": "body.on"})
    assert list(digests(RULE)) == ["rules"]
