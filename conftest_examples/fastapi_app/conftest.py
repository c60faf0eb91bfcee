"""Run `pytest` in this folder. pytest.ini names the application, which is made anew for each probe."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def empty_database(tmp_path_factory):
    """A module-scoped fixture runs once for each probe, before the application is made."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOKS_DATABASE", str(tmp_path_factory.mktemp("books") / "books.sqlite"))
        yield
