import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.live.concealment import Concealer
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.model import Exchange
from tests.support import ORIGIN


def recorded(*pairs, keep=()):
    tape = Tape(keep)
    for call, answer in pairs:
        tape.add(Exchange(0, call, answer, ORIGIN))
    return [(entry["request"], entry["response"]) for entry in tape.document()["log"]["entries"]]


def test_json_keeps_its_spelling_around_what_is_redacted():
    text = '{ "price": 1.10, "user": {"password" : "a\\"b"}, "token_count": 3, "note": "password" }'
    [(request, _)] = recorded((Call("POST", "/", body=Body(text)), Answer(204)))
    assert request["postData"]["text"] == text.replace('a\\"b', "REDACTED")


def test_a_form_and_a_query_are_redacted_unless_the_name_is_kept():
    call = Call("POST", "/", "a=%7E+&api_key=k&signature=s", form_body([("user", "ada"), ("password", "p")]))
    [(request, _)] = recorded((call, Answer(204)), keep=["signature"])
    assert request["url"] == f"{ORIGIN}/?a=%7E+&api_key=REDACTED&signature=s"
    assert request["postData"]["text"] == "user=ada&password=REDACTED"


def test_a_message_about_a_password_is_no_password():
    [(_, response)] = recorded((Call("GET", "/"), Answer.json(400, {"password": "is too short"})))
    assert "is too short" in response["content"]["text"]


def test_a_page_token_stays_but_a_token_that_the_caller_brought_goes():
    first = Call("GET", "/", "token=mine"), Answer(200, headers=(("Next-Page", f"{ORIGIN}/?_token=page2%3D"),))
    entries = recorded(first, (Call("GET", "/", "_token=page2%3D"), Answer(200)))
    assert [request["url"].partition("?")[2] for request, _ in entries] == ["token=REDACTED", "_token=page2%3D"]


def test_a_credential_is_also_taken_out_of_an_earlier_answer_but_an_id_in_a_cookie_stays():
    login = Call("POST", "/login"), Answer.json(200, {"key": "k-12345", "ticket": "s-12345", "cart": "c-12345"})
    headers = (("Authorization", "Token k-12345"), ("Cookie", "cart=c-12345; sid=s-12345"))
    entries = recorded(login, (Call("GET", "/", headers=headers), Answer(204)))
    assert entries[0][1]["content"]["text"] == '{"key":"REDACTED","ticket":"REDACTED","cart":"c-12345"}'


@pytest.mark.parametrize("echo", ['pä/ss "1', "p%C3%A4%2Fss%20%221", "p%C3%A4%2Fss+%221", 'p\\u00e4/ss \\"1'])
def test_a_secret_is_found_in_each_spelling(echo):
    assert Concealer(['pä/ss "1', "pä/ss but longer"]).text(f"<{echo}>") == "<REDACTED>"


def test_a_secret_that_could_be_ordinary_data_is_not_hunted():
    assert Concealer(["admin", "password", "123456"]).text("admin password 123456") == "admin password 123456"


def test_json_stays_json_when_a_secret_is_also_a_number_or_a_name():
    body = Concealer(["123456789012"]).body(Body('{"123456789012": [123456789012, "123456789012"]}'))
    assert body.value == {"123456789012": [123456789012, "REDACTED"]}
