"""The application that the manual's commands meet: notes and orders in SQLite."""

import sqlite3

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

_START = """
DROP TABLE IF EXISTS notes; CREATE TABLE notes (id INTEGER PRIMARY KEY, text); INSERT INTO notes VALUES (1, 'milk');
DROP TABLE IF EXISTS orders; CREATE TABLE orders (id INTEGER PRIMARY KEY, item);
"""


def create_app(file=":memory:"):
    database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.executescript(f"PRAGMA synchronous = OFF; {_START}")

    def endpoint(path, method, statement, status=200):
        async def answer(request):
            sent = await request.json() if await request.body() else {}
            rows = [dict(row) for row in database.execute(statement, {**request.path_params, **sent})]
            return JSONResponse(rows if (method, path) == ("GET", "/api/notes") else rows[0], status)

        return Route(path, answer, methods=[method])

    async def reset(_request):
        database.executescript(_START)
        return JSONResponse({})

    routes = [
        *(Route(path, reset, methods=["POST"]) for path in ("/reset", "/v1/__flush__")),
        endpoint("/api/motto", "GET", "SELECT 'Upward' AS text"),
        endpoint("/api/notes", "GET", "SELECT * FROM notes"),
        endpoint("/api/notes", "POST", "INSERT INTO notes (text) VALUES (:text) RETURNING *", 201),
        endpoint("/api/notes/{id:int}", "GET", "SELECT * FROM notes WHERE id = :id"),
        endpoint("/api/notes/{id:int}", "PATCH", "UPDATE notes SET text = :text WHERE id = :id RETURNING *"),
        endpoint("/orders", "POST", "INSERT INTO orders (item) VALUES (:item) RETURNING *", 201),
        endpoint("/orders/{id:int}", "GET", "SELECT * FROM orders WHERE id = :id"),
    ]
    return Starlette(routes=routes)


def __getattr__(name):
    """`shop:app` has a database file, which a mere import should not make."""
    if name != "app":
        raise AttributeError(name)
    return create_app("shop.db")
