"""What a server is sent in place of a recorded signature."""

import base64
import hashlib
from urllib.parse import quote

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.redaction.redactor import Redactor
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har

KEY, SIGNATURE = "AKIA" + "T3ST" * 4, "5d41b8c07e9a3f62" * 4
TOKEN = "FwoGZXIvYXdzEJr7x9Qm2Lk4"
SCOPE = "20260302/eu-west-1/queues/aws4_request"
DATED = {"X-Amz-Date": "20260302T100000Z"}
CLOUD = "https://queues.eu-west-1.cloud.test"


def signed(key=KEY):
    rest = f"SignedHeaders=host;x-amz-date;x-amz-security-token, Signature={SIGNATURE}"
    return {**DATED, "Authorization": f"AWS4-HMAC-SHA256 Credential={key}/{SCOPE}, {rest}"}


def posted(line, text, media_type, headers=None):
    entry = har_entry(line, {}, headers=headers, origin=CLOUD)
    entry["request"]["postData"] = {"mimeType": media_type, "text": text}
    return entry


@pytest.fixture
def replay(tmp_path):
    def run(*entries, answer=None, **options):
        with http_server(lambda handler: reply(handler, body=answer or {})) as server:
            check(write_har(tmp_path / "probe.har", list(entries)), http=server.url, **options)
        sent = "".join(f"{each.target} {each.headers} {each.body}" for each in server.seen)
        assert not [secret for secret in (KEY, SIGNATURE, TOKEN) if secret in sent]
        return server.seen

    return run


def test_a_signed_call_keeps_its_scope_and_host(replay):
    (seen,) = replay(har_entry("GET /", {}, headers={**signed(), "X-Amz-Security-Token": TOKEN}, origin=CLOUD))
    assert seen.headers["Authorization"] == (
        f"AWS4-HMAC-SHA256 Credential=dummy/{SCOPE}, SignedHeaders=host;x-amz-date, Signature={'0' * 64}"
    )
    assert seen.headers["Host"] == "queues.eu-west-1.cloud.test"


@pytest.mark.parametrize("left", [None, "XXXXXX", "REDACTED", "AWS4-HMAC-SHA256 REDACTED-1"])
@pytest.mark.parametrize(
    ("host", "scope"),
    [
        ("queues.eu-west-1.cloud.test", "eu-west-1/queues"),
        ("users.cloud.test", "us-east-1/users"),
        ("my.photos.s3.dualstack.us-gov-west-1.cloud.test", "us-gov-west-1/s3"),
        ("photos.s3-us-west-2.cloud.test", "us-west-2/s3"),
        ("logs.eu-west-1.search.cloud.test", "eu-west-1/search"),
        ("127.0.0.1:9000", "us-east-1/s3"),
    ],
)
def test_a_filtered_header_gets_its_scope_from_the_host(replay, left, host, scope):
    headers = DATED | ({"Authorization": left} if left else {})
    (seen,) = replay(har_entry("GET /", {}, headers=headers, origin=f"https://{host}"))
    assert f"Credential=dummy/20260302/{scope}/aws4_request," in seen.headers["Authorization"]


def test_a_target_names_the_service_where_the_host_does_not(replay):
    headers = DATED | {"X-Amz-Target": "Queues_20260302.List"}
    (seen,) = replay(har_entry("POST /", {}, headers=headers, origin="http://localhost:5000"))
    assert "/us-east-1/queues/" in seen.headers["Authorization"]


def test_another_providers_object_store_gets_the_default_region(replay):
    headers = DATED | {"X-Amz-Content-Sha256": "UNSIGNED-PAYLOAD"}
    (seen,) = replay(har_entry("GET /", {}, headers=headers, origin="https://photos.ams3.store.test"))
    assert "/us-east-1/s3/aws4_request," in seen.headers["Authorization"]


def test_an_unsigned_call_stays_unsigned(replay):
    seen = replay(har_entry("GET /a", {}, headers=signed(), origin=CLOUD), har_entry("GET /a", {}, 403, origin=CLOUD))
    assert ["Authorization" in each.headers for each in seen] == [True, False]
    assert seen[1].headers["Host"] == seen[0].headers["Host"]


def test_the_older_header_keeps_its_scheme(replay):
    (seen,) = replay(har_entry("GET /", {}, headers={"Authorization": f"AWS {KEY}:{SIGNATURE}"}, origin=CLOUD))
    assert seen.headers["Authorization"].startswith("AWS dummy:")


def test_the_user_may_name_the_key_or_the_whole_header(replay):
    entry = har_entry("GET /", {}, headers=signed(), origin=CLOUD)
    assert f"=mine/{SCOPE}," in replay(entry, secret=["Authorization=mine"])[0].headers["Authorization"]
    assert replay(entry, send_header=["Authorization: Own 1"])[0].headers["Authorization"] == "Own 1"


def test_a_key_that_an_answer_gave_becomes_the_environments(replay):
    own = "ASIA" + "M0CK" * 4
    role = har_entry("POST /role", {"AccessKeyId": KEY}, headers=signed("first"), origin=CLOUD)
    seen = replay(role, har_entry("GET /", {}, headers=signed(), origin=CLOUD), answer={"AccessKeyId": own})
    assert f"={own}/{SCOPE}," in seen[1].headers["Authorization"]


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        (
            f"X-Amz-Credential={KEY}%2F{SCOPE}&X-Amz-Security-Token={TOKEN}&X-Amz-Signature={SIGNATURE}",
            f"X-Amz-Credential={quote(f'dummy/{SCOPE}', safe='')}&",
        ),
        ("X-Amz-Credential=REDACTED&X-Amz-Date=20260302T100000Z&X-Amz-Signature=REDACTED", quote(SCOPE, safe="")),
        (f"X-Goog-Credential={KEY}%40x.test/20260302/auto/storage/goog4_request&X-Goog-Signature={SIGNATURE}", "auto"),
        (f"AWSAccessKeyId={KEY}&Expires=1772445600&Signature={SIGNATURE}", "AWSAccessKeyId=dummy&Expires=1772445600"),
        (f"sv=2026-01-01&sp=r&sig={SIGNATURE}", "sp=r&sig=0"),
    ],
)
def test_a_presigned_url_goes_out_with_dummies(replay, query, kept):
    (seen,) = replay(har_entry(f"GET /a.txt?{query}", {}, origin=CLOUD))
    assert kept in seen.target
    assert "Authorization" not in seen.headers


def test_a_link_that_the_environment_signed_goes_back_as_it_is(replay):
    ours = f"/a.txt?AWSAccessKeyId={KEY}&Expires=1&Signature={SIGNATURE}"
    theirs = f"/a.txt?AWSAccessKeyId=own&Expires=2&Signature={SIGNATURE[::-1]}"
    entries = har_entry("POST /links", {"url": ours}, origin=CLOUD), har_entry(f"GET {ours}", {}, origin=CLOUD)
    assert replay(*entries, answer={"url": theirs})[1].target == theirs


def test_signatures_in_bodies_stay_behind(replay):
    policy = base64.b64encode(f'[{{"x-amz-credential": "{KEY}/{SCOPE}"}}]'.encode()).decode()
    fields = {"x-amz-credential": f"{KEY}/{SCOPE}", "policy": policy, "x-amz-signature": SIGNATURE}
    parts = "".join(f'--b\r\nContent-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n' for k, v in fields.items())
    form, upload, chunks = replay(
        posted(
            "POST /", f"AWSAccessKeyId={KEY}&Action=List&Signature={SIGNATURE}", "application/x-www-form-urlencoded"
        ),
        posted("POST /", f"{parts}--b--\r\n", "multipart/form-data; boundary=b"),
        posted("PUT /a", f"2;chunk-signature={SIGNATURE}\r\nhi\r\n", "text/plain", signed()),
    )
    assert form.body.startswith(b"AWSAccessKeyId=dummy&Action=List&")
    assert "/eu-west-1/queues/" in form.headers["Authorization"]
    assert base64.b64encode(f'[{{"x-amz-credential": "dummy/{SCOPE}"}}]'.encode()) in upload.body
    assert chunks.body == b"2;chunk-signature=" + b"0" * 64 + b"\r\nhi\r\n"


def test_checksums_follow_a_translated_body(replay):
    ours, theirs = "9f2c4e6a8b0d1f3e5a7c9b1d3f5e7a90", "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
    stale = {"Content-MD5": "c3RhbGU=", "X-Amz-Content-Sha256": "ab" * 32, "X-Amz-Checksum-Crc32c": "c3RhbA=="}
    _, changed, same = replay(
        har_entry("POST /uploads", {"id": ours}),
        har_entry("POST /finish", {}, sent={"upload_id": ours}, headers=stale),
        har_entry("POST /other", {}, sent={"n": 1}, headers=stale),
        answer={"id": theirs},
    )
    assert theirs.encode() in changed.body
    assert base64.b64decode(changed.headers["Content-MD5"]) == hashlib.md5(changed.body).digest()
    assert changed.headers["X-Amz-Content-Sha256"] == hashlib.sha256(changed.body).hexdigest()
    assert "X-Amz-Checksum-Crc32c" not in changed.headers
    assert {name: same.headers[name] for name in stale} == stale


def test_both_a_baseline_and_its_candidate_get_the_dummies(tmp_path):
    link = f"GET /a?AWSAccessKeyId={KEY}&Signature={SIGNATURE}"
    entries = [har_entry("GET /", {}, headers=signed(), origin=CLOUD), har_entry(link, {}, origin=CLOUD)]
    with http_server() as baseline, http_server() as candidate:
        check(write_har(tmp_path / "probe.har", entries), baseline=baseline.url, http=candidate.url)
    for first, second in (baseline.seen, candidate.seen):
        assert f"=dummy/{SCOPE}," in first.headers["Authorization"]
        assert first.headers["Host"] == "queues.eu-west-1.cloud.test"
        assert second.target == f"/a?AWSAccessKeyId=dummy&Signature={'0' * 64}"


def test_redaction_keeps_the_scope():
    redactor = Redactor()
    header = redactor.header("Authorization", signed()["Authorization"])
    link = redactor.text(f"/a?X-Amz-Credential={quote(f'{KEY}/{SCOPE}', safe='')}&X-Amz-Signature={SIGNATURE}")
    assert redactor.text("arn:cloud:vault:eu-west-1:1:secret:n-RtBvJ1").endswith(":n-RtBvJ1")
    assert SCOPE in header
    assert quote(SCOPE, safe="") in link
    assert KEY not in header + link
    assert SIGNATURE not in header + link
