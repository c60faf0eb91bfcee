"""A database's URL: checked once, opened read-only, and never shown."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import sqlalchemy
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.redaction.names import is_secret_name
from pytest_envfidelity.redaction.placeholders import REDACTED

_EXAMPLES = "Give one such as sqlite:///app.db or postgresql://user:password@127.0.0.1/app."
_LOOPBACK = ("localhost", "::1")
_CLIENT_SETTINGS = (
    *("schema", "connection_limit", "pool_timeout", "socket_timeout", "pgbouncer", "statement_cache_size"),
    *("sslaccept", "max_connection_lifetime", "max_idle_connection_lifetime", "prepared_statement_cache_size"),
)
"""What Prisma and asyncpg take in a URL, and PostgreSQL's own client refuses."""


class Address:
    """`option` names the database in messages."""

    def __init__(self, text: str, option: str, timeout: float) -> None:
        self.option = option
        self._timeout = timeout
        try:
            url = sqlalchemy.make_url(text.strip())
        except (ArgumentError, ValueError):
            raise InputError(option, "not a database URL", _EXAMPLES) from None
        if "@" in f"{url.host}" or (url.password and "@" in f"{url.database}{dict(url.query)}"):
            raise InputError(option, "the URL has a second @", "Write an @ in the password as %40.")
        self._url = url
        self.dialect = {"postgres": "postgresql"}.get(url.get_backend_name(), url.get_backend_name())
        if self.dialect not in ("sqlite", "postgresql"):
            raise InputError(option, "only SQLite and PostgreSQL can be compared", _EXAMPLES)
        self._file = self._sqlite_file() if self.dialect == "sqlite" else None

    @property
    def has_own_path(self) -> bool:
        """Whether the URL singles out some schemas of a PostgreSQL database."""
        return "schema" in self._url.query or "search_path" in str(self._url.query.get("options", ""))

    def is_same(self, other: Address) -> bool:
        return self._place() == other._place()

    @contextmanager
    def reading(self) -> Iterator[sqlalchemy.Connection]:
        """A transaction that sees one instant, and in which the database itself refuses to write."""
        try:
            with self._engine().connect() as connection:
                self._begin(connection)
                yield connection
        except SQLAlchemyError as error:
            raise EnvironmentFailure(f"{self.option} cannot be read ({self.cause_of(error)})") from None

    def cause_of(self, error: SQLAlchemyError) -> str:
        """What the driver said, without any password."""
        said = str(getattr(error, "orig", None) or error)
        in_query = (values for name, values in self._url.normalized_query.items() if is_secret_name(name))
        for password in filter(None, (self._url.password, *(value for values in in_query for value in values))):
            said = said.replace(str(password), REDACTED)
        return cut(" ".join(said.split()), 300)

    def _sqlite_file(self) -> Path:
        name = self._url.database or ":memory:"
        if name.startswith("file:"):
            name = unquote(name.removeprefix("file:"))
        if name == ":memory:" or self._url.query.get("mode") == "memory" or self._url.host:
            raise InputError(
                self.option, "names no SQLite file", "Write sqlite:///relative.db or sqlite:////full/path.db."
            )
        return Path(name).resolve()

    def _place(self) -> object:
        url = self._url
        host = "127.0.0.1" if url.host in _LOOPBACK else url.host
        where = (url.query.get(name) for name in ("host", "port", "dbname", "options", "schema"))
        return self._file or (host, url.port or 5432, url.database or url.username, *where)

    def _engine(self) -> sqlalchemy.Engine:
        if self._file is None:
            url = self._url.set(drivername="postgresql+psycopg")  # whichever driver the application itself uses
            url = url.difference_update_query(_CLIENT_SETTINGS)
            waiting = {"connect_timeout": max(2, round(self._timeout)), "client_encoding": "utf8"}
            try:
                return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=waiting)
            except ImportError:
                raise InputError(self.option, "needs psycopg", "Run `pip install 'pytest-envfidelity[db]'`.") from None
        if not self._file.is_file():
            raise EnvironmentFailure(f"{self.option} cannot be read (there is no file {self._file})")
        uri = f"{self._file.as_uri()}?mode=ro"
        return sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.NullPool, creator=lambda: self._sqlite(uri))

    def _sqlite(self, uri: str) -> sqlite3.Connection:
        connection = sqlite3.connect(uri, uri=True, timeout=self._timeout, isolation_level=None)
        connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
        return connection

    def _begin(self, connection: sqlalchemy.Connection) -> None:
        if self._file:
            connection.exec_driver_sql("BEGIN")  # the driver would start none for reads
            return
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        if schemas := self._url.normalized_query.get("schema"):
            path = sqlalchemy.func.quote_ident(schemas[-1])
            connection.execute(sqlalchemy.select(sqlalchemy.func.set_config("search_path", path, True)))
        connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
        connection.exec_driver_sql("SET LOCAL row_security = off")  # a policy then refuses a query that it would filter
        connection.exec_driver_sql("SET LOCAL extra_float_digits = 3")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {min(round(self._timeout * 1000), 2**31 - 1)}")
