"""A small service on a real database. Its `quirks` make it another version of itself.

As a program: `python shop.py DATABASE_URL [QUIRK ...]` serves on the loopback port in $PORT.
"""

import json
import os
import sys
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import sqlalchemy as sql

TABLES = sql.MetaData()
ORDERS = sql.Table(
    "orders",
    TABLES,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("item", sql.Text),
    sql.Column("created_at", sql.DateTime(timezone=True)),
)
AUDIT = sql.Table(
    "audit",
    TABLES,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("order_id", sql.ForeignKey("orders.id")),
    sql.Column("action", sql.Text),
)


class Shop(ThreadingHTTPServer):
    def __init__(self, database, quirks, port=0, log=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.database, self.quirks = database, set(quirks)
        self.log = [] if log is None else log
        self.engine = sql.create_engine(database.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
        self.reset()

    def reset(self):
        TABLES.drop_all(self.engine)
        TABLES.create_all(self.engine)
        self.next_id = 41 if "counts-from-41" in self.quirks else 1

    def answer(self, method, path, body, headers):
        if path == "/reset":
            self.reset()
            return 200, {}
        if path == "/login":
            self.token = uuid.uuid4().hex
            return (200, {"access_token": self.token}) if body == {"password": "open sesame 1"} else (401, {})
        if path == "/me":
            return (200, {"name": "ada"}) if headers["authorization"] == f"Bearer {self.token}" else (401, {})
        if path.startswith("/echo"):
            return 200, {"target": path, "body": body, "caller": headers["authorization"]}
        with self.engine.begin() as database:
            if (method, path) == ("POST", "/orders"):
                return (500, {}) if "cannot-order" in self.quirks else (201, self.order(database, body["item"]))
            found = [
                {"id": row.id, "item": row.item} for row in database.execute(ORDERS.select().order_by(ORDERS.c.id))
            ]
        if path == "/orders":
            return 200, found
        return next(((200, order) for order in found if path == f"/orders/{order['id']}"), (404, {"error": "none"}))

    def order(self, database, item):
        number, self.next_id = self.next_id, self.next_id + 1
        now = datetime.now(UTC) + timedelta(minutes=10 * ("fast-clock" in self.quirks))
        item = item.upper() if "shouts" in self.quirks else item
        database.execute(ORDERS.insert().values(id=number, item=item, created_at=now))
        if "no-audit" not in self.quirks:
            database.execute(AUDIT.insert().values(id=str(uuid.uuid4()), order_id=number, action=f"ordered {item}"))
        return {"id": number, "item": item, "created_at": now.isoformat(timespec="milliseconds")}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.log.append((self.server.url, self.command, self.path))
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        if "dies-on-read" in self.server.quirks and self.command == "GET":
            return
        status, value = self.server.answer(self.command, self.path, json.loads(sent or "null"), self.headers)
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


if __name__ == "__main__":
    Shop(sys.argv[1], sys.argv[2:], int(os.environ["PORT"])).serve_forever()
