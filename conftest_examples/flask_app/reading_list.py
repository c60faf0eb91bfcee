"""A reading list in Flask. All state lives inside the factory, so each probe starts with none."""

import itertools
import os

from flask import Flask, request


def create_app():
    app = Flask(__name__)
    books, ids = {}, itertools.count(1)

    @app.before_request
    def check_key():
        if request.headers.get("X-Api-Key") != os.environ["BOOKS_KEY"]:
            return {"detail": "Wrong key"}, 401
        return None

    @app.get("/api/books")
    def list_books():
        return list(books.values())

    @app.post("/api/books")
    def add_book():
        book = {"id": next(ids), "title": request.json["title"]}
        books[book["id"]] = book
        return book, 201

    @app.get("/api/books/<int:book_id>")
    def get_book(book_id):
        return books.get(book_id) or ({"detail": "No such book"}, 404)

    @app.delete("/api/books/<int:book_id>")
    def delete_book(book_id):
        books.pop(book_id, None)
        return "", 204

    return app
