"""A FastAPI application in the process, with a bearer token and a refresh cookie for each of two users."""

import secrets
from typing import Annotated

import pytest
from fastapi import Cookie, Depends, FastAPI, HTTPException, Response
from fastapi.security import OAuth2PasswordBearer
from fastapi.testclient import TestClient

from pytest_envfidelity import InputError, check
from pytest_envfidelity.live.recorder.client import Tap
from pytest_envfidelity.live.recorder.tape import Tape

PASSWORDS = {"ann": "tea & cake/4=two", "bob": "scones-4-one"}
SECRETS = [f"{user}:password={password}" for user, password in PASSWORDS.items()]


def faithful(checks_owner=True):
    app, access, refresh = FastAPI(), {}, {}

    def grant(user, response):
        if user is None:
            raise HTTPException(401)
        access[token := secrets.token_urlsafe()] = refresh[renewal := secrets.token_urlsafe()] = user
        response.set_cookie("refresh", renewal, path="/auth", httponly=True)
        return {"access_token": token}

    @app.post("/auth/login")
    def login(sent: dict, response: Response):
        return grant(sent["user"] if PASSWORDS[sent["user"]] == sent["password"] else None, response)

    @app.post("/auth/renew")
    def renew(response: Response, cookie: Annotated[str, Cookie(alias="refresh")] = ""):
        return grant(refresh.pop(cookie, None), response)

    @app.get("/diaries/{owner}")
    def diary(owner: str, token: Annotated[str, Depends(OAuth2PasswordBearer("/auth/login"))]):
        if checks_owner and access.get(token) != owner:
            raise HTTPException(403)
        return {"reader": access.get(token)}

    return app


def flawed():
    return faithful(checks_owner=False)


@pytest.fixture
def probe(tmp_path):
    app, tape = faithful(), Tape()
    clients = {user: TestClient(app) for user in (*PASSWORDS, None)}
    for client in clients.values():
        Tap(client, tape)
    for user, password in PASSWORDS.items():
        clients[user].post("/auth/login", json={"user": user, "password": password})
    for user in PASSWORDS:
        token = clients[user].post("/auth/renew").json()["access_token"]
        clients[user].get("/diaries/ann", headers={"Authorization": f"Bearer {token}"})
    clients[None].post("/auth/renew")
    tape.write(tmp_path / "probe.har")
    return tmp_path / "probe.har"


def test_a_second_instance_passes_and_one_without_the_check_fails_there(probe):
    result = check(probe, app=f"{__name__}:faithful", secret=SECRETS)
    assert ([step.answer.status for step in result.steps], result.passed) == ([200] * 5 + [403, 401], True)
    result = check(probe, app=f"{__name__}:flawed", secret=SECRETS)
    assert [step.position for step in result.steps if not step.equal] == [5]


def test_a_missing_password_is_named(probe):
    with pytest.raises(InputError, match="logs in with password"):
        check(probe, app=f"{__name__}:faithful")
