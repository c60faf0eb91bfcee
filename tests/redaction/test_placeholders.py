import html
import json
from urllib.parse import quote_plus

import pytest

from pytest_envfidelity.redaction.placeholders import bindings, is_placeholder, placeholder, placeholders_in


@pytest.mark.parametrize("kind", ["", "number", "email", "card"])
def test_no_format_escapes_a_placeholder(kind):
    text = placeholder(12, kind)
    assert is_placeholder(text)
    assert quote_plus(text) == html.escape(text) == json.dumps(text)[1:-1] == text


def test_placeholders_are_found_in_text():
    assert placeholders_in("a=REDACTED-1&b=xREDACTED-12.&c=REDACTED-x") == ["REDACTED-1", "REDACTED-12", "REDACTED"]
    assert is_placeholder("REDACTED")
    assert not any(map(is_placeholder, ["Bearer REDACTED-1", "REDACTED-", 7, None]))


@pytest.mark.parametrize(
    ("redacted", "actual", "expected"),
    [
        ("REDACTED-1", "abc", [("REDACTED-1", "abc")]),
        ("/f?a=REDACTED-1&b=REDACTED&v=1", "/f?a=x&b=y%2F&v=1", [("REDACTED-1", "x"), ("REDACTED", "y%2F")]),
        ("plain", "plain", []),
        ("plain", "other", None),
        ("Bearer REDACTED-1", "Basic abc", None),
        ("aREDACTED-1a", "a", None),
        ("a=REDACTED-1&b=REDACTED-2", "a=x&c=y", None),
        ("REDACTED-1", "", None),
    ],
)
def test_bindings(redacted, actual, expected):
    assert bindings(redacted, actual) == expected
