"""What differs between two bodies of each format, and where."""

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.trees.formats import tree_of
from tests.compare.pairs import Pair, compare, run

XSI = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance"'
ONE, OTHER = "0b9f4c1e-7d52-4a36-9c08-5e1f2a7b3d64", "c47a81d0-2e6b-4f95-b3a7-90d8e6f1c2b5"


def differences(live, env, label="text/xml", env_label=None):
    return compare(Body(live, label), Body(env, env_label or label), ids="inferred")


def parts(*contents, boundary="b", subtype="form-data"):
    data = b"".join(b"--%b\r\n%b\r\n" % (boundary.encode(), content) for content in contents)
    return Body(data + b"--%b--\r\n" % boundary.encode(), f"multipart/{subtype}; boundary={boundary}")


def field(name, content, more=b""):
    return b'Content-Disposition: form-data; name="%b"%b\r\n\r\n%b' % (name, more, content)


@pytest.mark.parametrize(
    ("live", "env"),
    [
        ('<a x="1" y="2"/>', "<a y='2' x='1'></a>"),
        ("<a><b>t</b><c/></a>", '\n<?xml version="1.0"?>\n<a>\n <c>\n </c><!-- so -->\n <b>\n  t\n </b>\n</a>'),
        ("<r>é &amp; &#60;</r>", '\ufeff<?xml version="1.0" encoding="utf-16"?><r><![CDATA[é & <]]></r>'),
        ("<r>é</r>", '<?xml version="1.0" encoding="ISO-8859-1"?><r>é</r>'.encode("latin-1")),
        ("<r>é</r>", "<r>é</r>".encode("utf-16")),
        ('<p:a xmlns:p="urn:n"><p:b p:x="1"/></p:a>', '<a xmlns="urn:n" xmlns:q="urn:n"><b q:x="1"/></a>'),
        (f'<a {XSI} xmlns:p="urn:n" i:type="p:T"/>', f'<a {XSI} xmlns:q="urn:n" i:type="q:T"/>'),
        (
            '<Fault xmlns:s="urn:n"><faultcode>s:Server</faultcode></Fault>',
            '<Fault xmlns:e="urn:n"><faultcode>e:Server</faultcode></Fault>',
        ),
        ('<!DOCTYPE r SYSTEM "absent.dtd"><r>1</r>', "<r>1</r>"),
        (f"<r><RequestId>{ONE}</RequestId></r>", f"<r><RequestId>{OTHER}</RequestId></r>"),
        ('<note><id type="integer">5</id></note>', '<note><id type="integer">91</id></note>'),
        ('<note id="5"/>', '<note id="91"/>'),
    ],
)
def test_xml_that_says_the_same_agrees(live, env):
    assert differences(live, env) == []


@pytest.mark.parametrize(
    ("live", "env", "expected"),
    [
        ("<a><b>x</b></a>", "<a><b>y</b></a>", ["value /a/b"]),
        ("<a><b>x </b></a>", "<a><b>x</b></a>", ["value /a/b"]),
        ('<a xml:space="preserve"><b>x\n</b></a>', '<a xml:space="preserve"><b>x</b></a>', ["value /a/b"]),
        ('<a stock="4"/>', '<a stock="5"/>', ["value /a/@stock"]),
        ('<total unit="g">4</total>', "<total>5</total>", ["missing-field /total/@unit", "value /total/#text"]),
        ("<a><b/></a>", "<a/>", ["missing-field /a/b"]),
        ("<a><b>x</b><b>y</b></a>", "<a>\n</a>", ["missing-field /a/b"]),
        ("<a><b>x</b><b>y</b></a>", "<a><b>y</b></a>", ["length /a/b"]),
        ("<a><b>x</b><b>y</b></a>", "<a><b>y</b><b>x</b></a>", ["order /a/b"]),
        ('<a xmlns="urn:one"><b>x</b></a>', '<a xmlns="urn:two"><b>x</b></a>', ["value /a/@xmlns"]),
        ('<a xmlns="urn:one"><b>x</b></a>', '<a xmlns="urn:one"><b xmlns="">x</b></a>', ["value /a/b/@xmlns"]),
        ('<a xmlns="urn:v/2006/1"/>', '<a xmlns="urn:v/2016/1"/>', ["value /a/@xmlns"]),
        ('<a xmlns="urn:v:2013-10-15"/>', '<a xmlns="urn:v:2016-11-15"/>', ["value /a/@xmlns"]),
        ("<r>a <b>x</b> c</r>", "<r>a c <b>x</b></r>", ["value /r/#text"]),
        ("<Result/>", "<Error/>", ["missing-field /Result", "extra-field /Error"]),
        ("<a>x</a>", "<a>x", ["value"]),
    ],
)
def test_xml_differs_at_its_pointer(live, env, expected):
    assert differences(live, env) == expected


@pytest.mark.parametrize("label", [None, "text/html", "text/plain", "application/octet-stream", "application/json"])
def test_xml_is_known_by_its_looks(label):
    assert differences("<Error><Code>x</Code></Error>", "<Error> <Code>y</Code></Error>", label) == [
        "value /Error/Code"
    ]


def test_a_body_that_lost_its_format_is_one_major_difference():
    [result] = run(Pair("GET /a", Body("<r>\n<b/>\n</r>"), Body("<r>\n<b>\n")), ids="inferred")
    assert [(each.pointer, each.severity) for each in result.differences] == [("", "major")]


def test_the_order_in_a_page_counts():
    assert differences("<div><h1>a</h1><p>b</p></div>", "<div><p>b</p><h1>a</h1></div>", "text/html") == ["value"]


def test_no_entity_is_expanded_and_no_file_is_read(tmp_path):
    (tmp_path / "private").write_text("private", encoding="utf-8")
    for text in (
        f'<!DOCTYPE r [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]><r>&e;</r>',
        '<!DOCTYPE r [<!ENTITY e "ha">]><r>&e;</r>',
        '<!DOCTYPE r SYSTEM "absent.dtd"><r a="&e;"/>',
        "<r>" * 5000 + "</r>" * 5000,
    ):
        assert tree_of(Body(text, "text/xml")) == text


@pytest.mark.parametrize(
    ("label", "live", "env", "expected"),
    [
        ("application/x-ndjson", '{"a":1,"b":2}\n{"a":2}\n', '{"b": 2, "a": 1}\r\n\r\n{"a":2}', []),
        ("application/x-ndjson", '{"name":"a"}\n{"name":"b"}\n', '{"name":"b"}\n', ["length"]),
        ("application/x-ndjson", '{"name":"a"}\n', "", ["length"]),
        ("application/json", '{"name":"a"}\n{"total":2}\n', '{"name":"a"}\n{"total":3}\n', ["value /1/total"]),
        (
            "application/jsonl",
            '{"name":"a"}\n{"n":2}',
            '{"name":"a"}\n{"n',
            ["missing-field /1/n", "extra-field /1/#text"],
        ),
        ("text/event-stream", 'data: {"a":1}\n\n', ': ping\r\n\r\nevent:message\r\ndata:{"a":\r\ndata:1}\r\n\r\n', []),
        ("text/event-stream", 'data: {"to":"a"}\n\n', 'data: {"to":"b"}\n\n', ["value /0/data/to"]),
        ("text/event-stream", "event: add\ndata: x\n\n", "data: x\n\n", ["value /0/event"]),
        ("text/event-stream", "data: x\n\n", "data: x\n", ["extra-field /0/unfinished"]),
        ("text/csv", 'id,name\n5,"a ""b"""\n6,c\n', '\ufeff"id",name\r\n71,"a ""b"""\r\n72,"c"', []),
        ("text/csv", 'name,price\n"a\nb",1.00\nc,2\n', 'name,price\n"a\nb",1.0\nc,2\n', ["value /rows/0/price"]),
        ("text/csv", "name;price\na;1,5\n", "name;price\na;1,6\n", ["value /rows/0/price"]),
        ("text/csv", "name,price\na,1\n", "price,name\n1,a\n", ["order /columns"]),
        ("text/csv", "name,price\na,1\nb,2\n", "name,price\nb,2\n", ["length /rows"]),
        ("text/csv", "name,price\na,\n", "name,price\na\n", ["missing-field /rows/0/price"]),
        ("text/csv", f"{ONE},tea\n", f"{OTHER},milk\n", ["value /rows/0/B"]),
        ("text/tab-separated-values", "a\tb\nx,y\tz\n", "a\tb\nx,y\tq\n", ["value /rows/0/b"]),
        ("application/x-www-form-urlencoded", "a=x+y&b=", "b=&a=x%20y", []),
        ("application/x-www-form-urlencoded", "a=x&a=y&b=%FE", "a=x&b=%FF", ["length /a", "value /b"]),
        ("text/plain", "a\nb\nc\nd\n", "a\nnew\nnewer\nb\nc\ne\n", ["extra-field /2", "value /4"]),
        ("text/plain", "a\nold\nthe sum is right\nz", "a\nthe sum is wrong\nz", ["missing-field /2", "value /3"]),
        ("text/plain", "x\nx\ny\nx\n", "x\nx\nx\n", ["missing-field /3"]),
        ("text/plain", f"head\nrun {ONE}\n", f"top\nhead\nrun {OTHER}\n", ["extra-field /1"]),
        ("text/plain", f"job-1 {OTHER[::-1]}\njob-2 {ONE}\n", f"job-2 {OTHER}\n", ["missing-field /1"]),
        ("text/plain", "a\nb\n", "a\nb", ["missing-field /3"]),
    ],
)
def test_other_formats(label, live, env, expected):
    assert differences(live, env, label) == expected


def test_a_line_is_named_as_people_count():
    [result] = run(Pair("GET /log", Body("a\nb\nc"), Body("a\nx\nc\nd\ne")), ids="inferred")
    assert [each.note for each in result.differences] == ["line 2", "the environment's lines 4 to 5"]


def test_a_multipart_form_compares_by_field():
    def form(title, content, boundary):
        return parts(field(b"title", title), field(b"f", content, b'; filename="f.bin"'), boundary=boundary)

    live = form(b"a", b"\xff\1", "one")
    assert compare(live, form(b"a", b"\xff\1", "two"), ids="inferred") == []
    assert compare(live, form(b"b", b"\xff\2", "two"), ids="inferred") == ["value /title", "value /f/body/hash_sum"]


def test_a_batch_compares_the_answers_inside_it():
    def batch(status, content, date):
        head = b"Content-Type: application/http\r\n\r\nHTTP/1.1 %d Fine\r\nDate: %b\r\n" % (status, date)
        return parts(head + b"Content-Type: application/json\r\n\r\n" + content, subtype="mixed")

    live = batch(200, b'{"a": "x"}', b"Monday")
    assert compare(live, batch(200, b'{"a":"x"}', b"Friday"), ids="inferred") == []
    assert compare(live, batch(404, b'{"a":"y"}', b"Friday"), ids="inferred") == ["value /0/status", "value /0/body/a"]


def test_a_change_set_has_its_own_boundary():
    def batch(boundary, text):
        inner = parts(b"\r\n" + text, boundary=boundary, subtype="mixed")
        return parts(b"Content-Type: %b\r\n\r\n%b" % (inner.content_type.encode(), inner.data), subtype="mixed")

    assert compare(batch("one", b"x"), batch("two", b"y"), ids="inferred") == ["value /0/body/0/body"]


def test_named_compares_text_whole():
    assert compare(Body('<a x="1" y="2"/>', "text/xml"), Body('<a y="2" x="1"/>', "text/xml")) == ["value"]
    assert compare(Body("a\nb"), Body("a\nc")) == ["value"]
