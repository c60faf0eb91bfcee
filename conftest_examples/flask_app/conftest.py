"""Run `pytest` in this folder. The fixture does what --env-app and --env-send-header do, with a key of its own."""

import secrets
from contextlib import closing
from pathlib import Path

import pytest

from pytest_envfidelity import AppEnvironment


@pytest.fixture(scope="module")
def environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOKS_KEY", secrets.token_hex())
        app = AppEnvironment(
            "reading_list:create_app", headers=["X-Api-Key: ${BOOKS_KEY}"], folder=Path(__file__).parent
        )
        with closing(app):
            yield app
