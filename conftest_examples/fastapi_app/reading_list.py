"""A reading list in FastAPI. Its lifespan opens the database."""

import os
import sqlite3
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel


class NewBook(BaseModel):
    title: str


@asynccontextmanager
async def open_database(app):
    with closing(sqlite3.connect(os.environ["BOOKS_DATABASE"], isolation_level=None)) as database:
        database.row_factory = sqlite3.Row
        database.execute("CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, title TEXT)")
        yield {"database": database}


def create_app():
    app = FastAPI(lifespan=open_database)

    @app.get("/api/books")
    async def list_books(request: Request):
        return [dict(row) for row in request.state.database.execute("SELECT * FROM books ORDER BY id")]

    @app.post("/api/books", status_code=201)
    async def add_book(request: Request, book: NewBook):
        added = request.state.database.execute("INSERT INTO books (title) VALUES (?)", [book.title])
        return {"id": added.lastrowid, "title": book.title}

    @app.get("/api/books/{book_id}")
    async def get_book(request: Request, book_id: int):
        row = request.state.database.execute("SELECT * FROM books WHERE id = ?", [book_id]).fetchone()
        if row is None:
            raise HTTPException(404, "No such book")
        return dict(row)

    @app.delete("/api/books/{book_id}", status_code=204)
    async def delete_book(request: Request, book_id: int):
        request.state.database.execute("DELETE FROM books WHERE id = ?", [book_id])

    return app
