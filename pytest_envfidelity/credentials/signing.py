"""A signed request on its way to a stand-in, which checks no signature but reads the region and the service."""

from __future__ import annotations

import base64
import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote_plus

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields, with_form_values
from pytest_envfidelity.core.messages import Call, find_header
from pytest_envfidelity.core.signatures import CREDENTIAL, had_signed_header, has_signed_fields, signed_header
from pytest_envfidelity.core.urls import Pairs, host_of
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.recording.sites import site_of
from pytest_envfidelity.redaction.placeholders import REDACTED

DUMMY_KEY = "dummy"

_NO_SIGNATURE = "0" * 64
_KEYS = ("awsaccesskeyid", "googleaccessid")
_CREDENTIALS = ("x-amz-credential", "x-goog-credential")
_PROOFS = word_set("signature securitytoken x-amz-signature x-goog-signature x-amz-security-token")
_CHUNK_SIGNATURE = re.compile(rb"(;chunk-signature=|x-amz-trailer-signature:)[0-9a-f]{64}")
_OTHER_SCHEME = re.compile(r"(?i)(?:bearer|basic) ")
_REGION = re.compile(r"(?:(?P<service>[a-z0-9]+)-)??(?P<region>[a-z]{2}(?:-[a-z]+)+-\d+)")
_ENDPOINT_VARIANTS = word_set("dualstack fips api vpce amazonaws")
_TARGET_SERVICE = re.compile(r"(?:Amazon|AWS)?([A-Za-z]+)")
_DEFAULT_REGION = "us-east-1"


def scoped_credentials(exchange: Exchange, call: Call) -> Pairs:
    """The call's credential headers, where a signed Authorization has its scope and no signature."""
    recorded = (find_header(exchange.credentials, "authorization") or "").strip()
    if signed := signed_header(recorded):
        start, end = signed.signature or (len(recorded), len(recorded))
        header = recorded[:start] + _NO_SIGNATURE * bool(signed.signature) + recorded[end:]
        header = header.replace(";x-amz-security-token", "")
    elif recorded == "AWS":
        header = f"AWS {DUMMY_KEY}:{_NO_SIGNATURE}"
    elif _needs_scope(call) and not _OTHER_SCHEME.match(recorded):
        scope = _scope(call, exchange.origin or "")
        header = f"AWS4-HMAC-SHA256 Credential={DUMMY_KEY}/{scope}, SignedHeaders=host, Signature={_NO_SIGNATURE}"
    else:
        return exchange.credentials
    return ("Authorization", header), *(each for each in exchange.credentials if each[0].lower() != "authorization")


def _needs_scope(call: Call) -> bool:
    """An action with the older signature among its fields has none, and a stand-in for many services needs one."""
    if has_signed_fields(call):
        return {"Action", "AWSAccessKeyId"} <= dict((*call.query, *(form_fields(call.body) or ()))).keys()
    return had_signed_header(call)


def without_signature(call: Call, recorded: Call, origin: str) -> Call:
    """`call` with dummies in its query and body, but for what the environment itself has signed."""
    if b";chunk-signature=" in call.body.data[:100]:
        data = _CHUNK_SIGNATURE.sub(rb"\g<1>" + _NO_SIGNATURE.encode(), call.body.data)
        return replace(call, body=Body(data, call.body.content_type))
    stale = (*recorded.query, *(form_fields(recorded.body) or ()))
    dummies = _dummies(stale, recorded, origin)
    if not dummies:
        return call
    dummies |= {(name, REDACTED): dummy for (name, _), dummy in dummies.items()}  # masked on its way here
    pieces = call.query_string.split("&")
    for at, piece in enumerate(pieces):
        name, _, value = piece.partition("=")
        if dummy := dummies.get((unquote_plus(name), unquote_plus(value))):
            pieces[at] = f"{name}={quote(dummy, safe='')}"
    fields = form_fields(call.body) or ()
    is_in_body = not dummies.keys().isdisjoint(fields)
    body = with_form_values(call.body, [dummies.get(each, each[1]) for each in fields]) if is_in_body else call.body
    return replace(call, query_string="&".join(pieces), body=body)


def _dummies(fields: Pairs, call: Call, origin: str) -> dict[tuple[str, str], str]:
    """By recorded name and value. `signature` and `sig` are also an application's own, so a key must go with them."""
    named = {name.lower(): value for name, value in fields}
    if {"sv", "sig"} <= named.keys():  # a shared access signature
        return {("sig", named["sig"]): _NO_SIGNATURE}
    if named.keys().isdisjoint((*_KEYS, *_CREDENTIALS)):
        return {}
    dummies = {}
    for name, value in fields:
        if name.lower() in _KEYS:
            dummies[name, value] = DUMMY_KEY
        elif name.lower() in _PROOFS:
            dummies[name, value] = _NO_SIGNATURE
        elif name.lower() in _CREDENTIALS:
            found = CREDENTIAL.fullmatch(value)
            dummies[name, value] = DUMMY_KEY + (found["scope"] if found else f"/{_scope(call, origin, named)}")
    if "policy" in named:  # an upload form's conditions repeat its credential
        with suppress(ValueError):
            policy = base64.b64decode(named["policy"]).decode()
            for (_, value), dummy in dummies.items():
                policy = policy.replace(value, dummy) if value else policy
            encoded = base64.b64encode(policy.encode()).decode()
            dummies |= {field: encoded for field in fields if field[0].lower() == "policy"}
    return dummies


def _scope(call: Call, origin: str, fields: dict[str, str] | None = None) -> str:
    """For a call whose recorder masked it."""
    stamp = call.header("x-amz-date") or (fields or {}).get("x-amz-date", "")
    region, service = _in_host(origin)
    if not service and (target := _TARGET_SERVICE.match(call.header("x-amz-target") or "")):
        service = target[1].lower()
    # Other providers run just the object store, whose clients hash what they send, and they name hosts as they like.
    if not service or (call.header("x-amz-content-sha256") and "amazonaws" not in origin):
        service = "s3"
    return f"{stamp[:8] if stamp[:8].isdigit() else '19700101'}/{region or _DEFAULT_REGION}/{service}/aws4_request"


def _in_host(origin: str) -> tuple[str, str]:
    """The region and the service in `[bucket.]service[.region].example.com`, in either order."""
    site = site_of(origin) or ""
    labels = host_of(origin).removesuffix(site).split(".")[:-1] if site != "localhost" else []
    service = region = ""
    for label in reversed(labels):
        if not region and (found := _REGION.fullmatch(label)):
            region, service = found["region"], service or found["service"] or ""
        elif label not in _ENDPOINT_VARIANTS:
            if service:
                break
            service = label.removesuffix("-fips")
    return region, service
