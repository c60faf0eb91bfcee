"""Ids in requests of each format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.trees.formats import rewritten, tree_of
from tests.compare.pairs import Pair, sent, verdicts

TOKEN, ENV_TOKEN = "0b9f4c1e-7d52-4a36-9c08-5e1f2a7b3d64", "c47a81d0-2e6b-4f95-b3a7-90d8e6f1c2b5"
NOTE = "<note><id>%s</id><key>%s</key></note>"
CREATE = Pair(
    "POST /notes", Body(NOTE % (57, TOKEN), "text/xml"), Body(NOTE % (1203, ENV_TOKEN), "text/xml"), status=201
)
FORM = "application/x-www-form-urlencoded"
PART = '--b\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n'


@pytest.mark.parametrize(
    ("label", "template"),
    [
        ("text/xml", "\n<?xml version='1.0'?><s:m xmlns:s='urn:n'> é<!--57--><s:noteId>\n ID\n</s:noteId></s:m>"),
        ("text/xml", "<m><count>57</count><note xmlns='urn:n' a='>' id = 'ID'/><t>&#65; &amp; TOKEN&#x21;</t></m>"),
        ("text/xml", '<m><note><id type="integer">ID</id></note><t><![CDATA[<&> TOKEN]]></t></m>'),
        ("text/xml", "<m><noteId><!-- which -->ID</noteId><noteId>ID</noteId></m>"),
        (FORM, "<m><noteId>ID</noteId></m>"),
        (FORM, "a=x%20y+z&&flag&note_id=ID&count=57&t=%c3%a9%2cTOKEN+%7E"),
        ("application/x-ndjson", '{ "note_id" : ID, "total": 1.50 }\r\n\n{"t":"\\u00e9\\/ TOKEN"}\n'),
        ("application/json", '{\n "note_id": ID,\n "total": 1e2, "TOKEN": [true, null]\n}\n'),
        ("text/csv", 'note_id,count,t\r\n"ID",57,"a ""TOKEN"""\r\nID,57,\r\n'),
        (
            "multipart/form-data; boundary=b",
            PART % ("note_id", "", "ID")
            + PART % ("meta", "\r\nContent-Type: application/json", '{ "note_id":  ID }')
            + PART % ("doc", "\r\nContent-Type: text/xml", "<m noteId='ID' />")
            + PART % ("note_id", '; filename="57.txt"', "57")
            + "--b--\r\n",
        ),
        (
            "multipart/mixed; boundary=b",
            "--b\nContent-Type: application/http\n\nPATCH /notes/ID HTTP/1.1\nContent-Length: LENGTH\n\n"
            '{"note_id":ID}\n--b--',
        ),
    ],
)
def test_only_the_ids_change(label, template):
    def spelled(number, token):
        return template.replace("ID", number).replace("TOKEN", token).replace("LENGTH", str(12 + len(number)))

    call = sent(CREATE, Pair("POST /marks", sent=Body(spelled("57", TOKEN), label)), ids="inferred")
    assert call.body.text == spelled("1203", ENV_TOKEN)


@pytest.mark.parametrize(
    ("label", "template"),
    [("text/xml", b"<?xml version='1.0' encoding='cp1252'?><t>\x80 \xe9 KEY</t>"), (FORM, b"t=caf%E9+KEY")],
)
def test_another_encoding_keeps_its_bytes(label, template):
    call = sent(CREATE, Pair("POST /marks", sent=Body(template.replace(b"KEY", TOKEN.encode()), label)), ids="inferred")
    assert call.body.data == template.replace(b"KEY", ENV_TOKEN.encode())


@pytest.mark.parametrize(("label", "template"), [("text/xml", "<t><code>%s</code></t>"), ("text/csv", "code\n%s\n")])
def test_what_the_caller_chose_must_come_back(label, template):
    chosen, other = (Body(template % token, label) for token in (TOKEN, ENV_TOKEN))
    assert verdicts(Pair("POST /tickets", chosen, other), ids="inferred") == [[]]
    assert verdicts(Pair("POST /tickets", chosen, other, sent=chosen), ids="inferred") != [[]]


@given(st.text("ab1 &<>\"',+%é=\\", min_size=1))
def test_any_new_value_is_read_back(new):
    for label, text in (
        ("text/xml", "<r a='x &amp; y'>x &amp; y</r>"),
        (FORM, "a=x+%26+y"),
        ("text/csv", 'a,b\nx,"y,z"\n'),
        ("application/x-ndjson", '{"a": "x \\u0026 y"}\n{"b": ""}'),
    ):

        def changed(value):
            if isinstance(value, dict):
                return {key: member if key == "columns" else changed(member) for key, member in value.items()}
            return list(map(changed, value)) if isinstance(value, list) else new

        body = Body(text, label)
        assert tree_of(rewritten(body, changed)) == changed(tree_of(body))
