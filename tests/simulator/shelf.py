"""A capture of a small library, with links, counters, computed fields and errors."""

from datetime import timedelta

from tests.support import ORIGIN, START, har_entry

OLD = "2026-01-05T08:00:00Z"
AUTHORS = {1: "Ada Reyes", 2: "Bo Lind", 3: "Cy Okoro"}
BOOKS = [(1, "Salt Roads", 1, 120), (2, "Night Ferry", 1, 300), (3, "Moss", 2, 80), (4, "Tin Stars", 1, 210)]


def shelf():
    authors, entries = dict(AUTHORS), []
    books = {
        n: {"title": title, "author": by, "pages": pages, "state": "open", "closed_at": None, "updated_at": OLD}
        for n, title, by, pages in BOOKS
    }

    def now():
        return (START + timedelta(seconds=len(entries))).strftime("%Y-%m-%dT%H:%M:%SZ")

    def author(n):
        return {"id": n, "name": authors[n], "book_count": sum(each["author"] == n for each in books.values())}

    def book(n):
        held = books[n]
        slug = held["title"].lower().replace(" ", "-")
        return {
            "id": n,
            **held,
            "author": {"id": held["author"], "name": authors[held["author"]]},
            "slug": slug,
            "url": f"{ORIGIN}/api/books/{n}",
        }

    def add(*arguments, **options):
        entries.append(har_entry(*arguments, **options))

    def list_books(query="", keys=None):
        keys = [n for n in books if books[n]["state"] == "open"] if keys is None else keys
        add(f"GET /api/books{query}", [book(n) for n in keys], answer_headers={"X-Total-Count": str(len(keys))})

    def write(line, n, status, sent, **fields):
        books[n] = {**books.get(n, {"pages": 0, "state": "open", "closed_at": None}), **fields, "updated_at": now()}
        add(line, book(n), status, sent=sent)
        add(f"GET /api/books/{n}", book(n))
        list_books()

    add("GET /api/authors", [author(n) for n in authors])
    add("GET /api/authors/1", author(1))
    list_books()
    list_books("?author=2", [3])
    list_books("?longer=200", [2, 4])
    add("GET /api/books/2", book(2))
    add("GET /api/books/99", {"error": "No book has the id 99"}, 404)
    write(
        "POST /api/books",
        5,
        201,
        {"title": "Low Tide", "author_id": 3, "pages": 50},
        title="Low Tide",
        author=3,
        pages=50,
    )
    write("POST /api/books", 6, 201, {"title": "Old Maps", "author_id": 2}, title="Old Maps", author=2)
    write("PATCH /api/books/5", 5, 200, {"title": "High Tide"}, title="High Tide")
    write("PATCH /api/books/6", 6, 200, {"state": "closed"}, state="closed", closed_at=now())
    list_books("?state=closed", [6])
    del books[5]
    add("DELETE /api/books/5", None, 204)
    add("GET /api/books/5", {"error": "No book has the id 5"}, 404)
    authors[3] = "Cy Okoro-Lund"
    add("PATCH /api/authors/3", author(3), sent={"name": authors[3]})
    add("POST /api/books", {"error": "'title' is required"}, 422, sent={"author_id": 1})
    add("POST /api/books", {"error": "The title 'Moss' is already taken"}, 409, sent={"title": "Moss", "author_id": 1})
    add("POST /api/books", {"error": "Author 77 does not exist"}, 422, sent={"title": "Orphan", "author_id": 77})
    add("DELETE /api/authors/1", {"error": "It is still referenced by other records"}, 409)
    add("POST /api/reindex", {"queued": True})
    return entries
