import itertools
import os
import uuid
from contextlib import ExitStack
from importlib import import_module

import pytest
import sqlalchemy as sql

from tests.live.shop import Shop, serving

# pytester unloads whatever a run imports. The first two cannot be loaded twice, and the others are slow to load.
for name in ("httpcore", "psycopg", "jsonschema", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"):
    import_module(name)

ORDER_PLAN = """\
steps:
  - name: order
    method: POST
    path: /orders
    json: {item: tea}
    save: {order: /id}
  - path: /orders/{order}
"""


@pytest.fixture(autouse=True)
def no_wait_for_late_writes(monkeypatch):
    monkeypatch.setattr("pytest_envfidelity.live.database.check._QUIET_SECONDS", 0)


@pytest.fixture
def sqlite(tmp_path):
    """Gives the URL of a new, empty database each time that it is called."""
    numbers = itertools.count()
    return lambda: f"sqlite:///{(tmp_path / f'shop {next(numbers)}.db').as_posix()}"


@pytest.fixture
def postgresql():
    url = os.environ.get("ENVFIDELITY_TEST_POSTGRES")
    if not url:
        pytest.skip("needs PostgreSQL: set ENVFIDELITY_TEST_POSTGRES to a server's URL, or source .ci/postgres.sh")
    server, names = sql.make_url(url), []
    engine = sql.create_engine(server.set(drivername="postgresql+psycopg"), poolclass=sql.NullPool)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:

        def new_database():
            names.append(f"envfidelity_{uuid.uuid4().hex}")
            connection.exec_driver_sql(f"CREATE DATABASE {names[-1]}")
            return server.set(database=names[-1]).render_as_string(hide_password=False)

        yield new_database
        for name in names:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def shop(sqlite):
    """Starts a shop with the given quirks. All of a test's shops write to one log."""
    log = []
    with ExitStack() as stack:
        yield lambda *quirks, database=None: stack.enter_context(serving(Shop(database or sqlite(), quirks, log=log)))


@pytest.fixture
def order_plan(tmp_path):
    path = tmp_path / "order.yaml"
    path.write_text(ORDER_PLAN, encoding="utf-8")
    return path
