import pytest

from pytest_envfidelity.core.errors import NotServed, Refused
from tests.simulator.client import Client
from tests.simulator.shelf import shelf
from tests.support import ORIGIN, har_entry


@pytest.fixture
def api(tmp_path):
    return Client.of(tmp_path, shelf())


@pytest.fixture
def confirmed(tmp_path):
    return Client.of(tmp_path, shelf(), "confirmed")


def ids(items):
    return [item["id"] for item in items]


def test_a_create_gets_its_id_clock_defaults_link_and_computed_fields(api):
    answer = api.answer("POST /api/books", {"title": "Deep Snow", "author_id": 3})
    assert answer.status == 201
    assert answer.body.value == {
        "id": 5,
        "title": "Deep Snow",
        "author": {"id": 3, "name": "Cy Okoro"},
        "pages": 0,
        "state": "open",
        "closed_at": None,
        "updated_at": "2026-04-01T10:00:00Z",
        "slug": "deep-snow",
        "url": f"{ORIGIN}/api/books/5",
    }
    assert api("GET /api/books/5") == answer.body.value


def test_an_id_is_not_given_twice(api):
    api("DELETE /api/books/4")
    assert api("POST /api/books", {"title": "Deep Snow", "author_id": 3})["id"] == 5


def test_counters_follow_creates_moves_and_deletes(api):
    api("POST /api/books", {"title": "Deep Snow", "author_id": 3})
    api("PATCH /api/books/1", {"author_id": 2})
    api("DELETE /api/books/2")
    assert [author["book_count"] for author in api("GET /api/authors")] == [1, 2, 1]


def test_embedded_copies_and_computed_fields_follow_an_update(api):
    api("PATCH /api/authors/2", {"name": "Bo Lindqvist"})
    book = api("PATCH /api/books/3", {"title": "Wet Moss"})
    assert (book["author"]["name"], book["slug"]) == ("Bo Lindqvist", "wet-moss")


def test_a_state_sets_its_clock_and_the_unstated_filter_hides_it(api):
    assert api("PATCH /api/books/1", {"state": "closed"})["closed_at"] == "2026-04-01T10:00:00Z"
    assert ids(api("GET /api/books")) == [2, 3, 4]
    assert ids(api("GET /api/books?state=closed")) == [1]
    assert api("PATCH /api/books/1", {"state": "open"})["closed_at"] is None


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("author=1", [1, 2, 4]),
        ("author=Bo+Lind", [3]),
        ("longer=100", [1, 2, 4]),
        ("pages_lt=200&sort=-title", [1, 3]),
        ("title__icontains=S&limit=2&offset=1", [3, 4]),
        ("pages=gte.210", [2, 4]),
        ("filter[pages][$in]=80,300", [2, 3]),
        ('where={"$or":[{"pages":80},{"title":{"$regex":"^tin","$options":"i"}}]}', [3, 4]),
        ("filter=pages > 100 and not (title like 'Salt%25')", [2, 4]),
        ("q=title:r -ferry", [1, 4]),
        ("author.name=Ada+Reyes&order_by=pages desc", [2, 4, 1]),
        ("page=2&per_page=3", [4]),
    ],
)
def test_lists_are_evaluated(api, query, expected):
    assert ids(api(f"GET /api/books?{query}")) == expected


def test_a_total_in_a_header_is_computed(api):
    assert api.answer("GET /api/books?author=1&limit=1").header("x-total-count") == "3"


def test_fields_are_selected_and_links_expanded(api):
    assert api("GET /api/books/3?fields=title,pages") == {"title": "Moss", "pages": 80}
    assert api("GET /api/books/3?expand=author")["author"] == {"id": 2, "name": "Bo Lind", "book_count": 1}


@pytest.mark.parametrize(
    ("line", "sent", "status", "message"),
    [
        ("GET /api/books/41", None, 404, "No book has the id 41"),
        ("PATCH /api/authors/8", {"name": "Nobody"}, 404, "No author has the id 8"),
        ("POST /api/books", {"author_id": 2}, 422, "'title' is required"),
        ("POST /api/books", {"title": "Tin Stars", "author_id": 2}, 409, "The title 'Tin Stars' is already taken"),
        ("PATCH /api/books/1", {"author_id": 12}, 422, "Author 12 does not exist"),
        ("DELETE /api/authors/2", None, 409, "It is still referenced by other records"),
    ],
)
def test_errors_are_reworded_and_change_nothing(api, line, sent, status, message):
    before = api.environment.export_state()
    answer = api.answer(line, sent)
    assert (answer.status, answer.body.value) == (status, {"error": message})
    assert api.environment.export_state() == before


def test_a_mistyped_member_is_not_stored(api):
    assert api.answer("PATCH /api/books/1", {"pages": "many"}).status == 422
    assert api("GET /api/books/1")["pages"] == 120


def test_each_answer_says_how_well_founded_it_is(api):
    assert api.answer("GET /api/books").facts.source == "recorded"
    assert api.answer("GET /api/books/4").facts.source == "confirmed"
    guess = api.answer("GET /api/books?pages_lt=100").facts
    assert guess.source == "guessed"
    assert "pages_lt" in guess.reason
    assert api.answer("PATCH /api/books/1", {"title": "Salt"}).facts.source == "confirmed"
    assert api.answer("GET /api/books").facts.source == "confirmed"


def test_a_read_after_a_guessed_write_is_a_guess_until_the_reset(api):
    assert api.answer("PATCH /api/authors/1", {"name": "Ada R."}).facts.source == "guessed"
    assert api.answer("GET /api/books/4").facts.source == "guessed"
    api.environment.reset("next.har")
    answer = api.answer("GET /api/books/4")
    assert (answer.facts.source, answer.body.value["author"]["name"]) == ("confirmed", "Ada Reyes")


def test_a_route_that_the_capture_lacks_is_modelled_on_a_sibling(api):
    assert api.answer("DELETE /api/authors/3").status == 204
    assert ids(api("GET /api/authors")) == [1, 2]
    with pytest.raises(NotServed):
        api("GET /api/publishers")


def test_confirmed_offers_only_the_writes_that_later_reads_bear_out(confirmed):
    tools = confirmed.manifest.tools
    withheld = {
        (tool.method, tool.path_template.split("/")[2]) for tool in tools if not confirmed.environment.offers(tool.name)
    }
    assert withheld == {("PATCH", "authors"), ("DELETE", "authors"), ("POST", "reindex")}
    with pytest.raises(NotServed):
        confirmed("PATCH /api/authors/1", {"name": "Ada R."})


def test_confirmed_refuses_a_member_that_no_write_sent(confirmed):
    with pytest.raises(Refused, match="colour"):
        confirmed("PATCH /api/books/1", {"title": "Salt", "colour": "red"})
    assert confirmed("GET /api/books/1")["title"] == "Salt Roads"


def test_confirmed_replays_a_parameter_that_it_does_not_know(confirmed):
    answer = confirmed.answer("GET /api/books?pages_lt=100")
    assert (answer.facts.source, answer.facts.this_call) == ("recorded", False)


def test_a_write_that_a_later_read_contradicts_is_withheld(tmp_path):
    def entries(total):
        lamps = [{"id": 1, "name": "Hall"}, {"id": 2, "name": "Porch"}]
        return [
            har_entry("GET /api/lamps", lamps),
            har_entry("POST /api/lamps", {"id": 3, "name": "Attic"}, 201, sent={"name": "Attic"}),
            har_entry("GET /api/lamps", [{"id": 1, "name": total}, lamps[1], {"id": 3, "name": "Attic"}]),
        ]

    assert Client.of(tmp_path, entries("Hall"), "confirmed").environment.offers("post_lamps")
    assert not Client.of(tmp_path, entries("Hall (moved)"), "confirmed").environment.offers("post_lamps")


def test_a_generated_id_is_seeded_and_told_to_the_comparer(tmp_path):
    old, new = (
        {"id": f"{n}b1e6c52-7a40-4c1d-9d3e-5f2a8c6b7d10", "name": name} for n, name in ((1, "Hall"), (2, "Attic"))
    )
    entries = [
        har_entry("GET /api/lamps", {"lamps": [old]}),
        har_entry("POST /api/lamps", {"lamp": new}, 201, sent={"name": "Attic"}),
        har_entry("GET /api/lamps", {"lamps": [old, new]}),
    ]
    api = Client.of(tmp_path, entries)
    first, second = (api.answer("POST /api/lamps", {"name": name}) for name in ("Shed", "Barn"))
    assert first.body.value["lamp"]["id"] != second.body.value["lamp"]["id"]
    assert (first.facts.entities_at, [(each.pointer, each.kind) for each in first.facts.generated]) == (
        "/lamp",
        [("/lamp/id", "uuid")],
    )
    assert first.body.value["lamp"]["id"] in second.facts.held_ids
    assert Client.of(tmp_path, entries)("POST /api/lamps", {"name": "Shed"}) == first.body.value


def test_documents_actions_and_bulk_writes(tmp_path):
    def lamps(*lit):
        return [{"id": n, "name": name, "lit": n in lit} for n, name in enumerate(("Hall", "Porch", "Attic"), 1)]

    api = Client.of(
        tmp_path,
        [
            har_entry("GET /api/settings", {"theme": "dark", "volume": 3}),
            har_entry("GET /api/lamps", lamps()),
            har_entry("PATCH /api/settings", None, 204, sent={"volume": 5}),
            har_entry("GET /api/settings", {"theme": "dark", "volume": 5}),
            har_entry("POST /api/lamps/2/light", None, 204),
            har_entry("GET /api/lamps", lamps(2)),
            har_entry("POST /api/lamps/delete", {"deleted": 2}, sent={"ids": [1, 3]}),
            har_entry("GET /api/lamps", lamps(2)[1:2]),
        ],
        "confirmed",
    )
    api("PATCH /api/settings", {"volume": 9})
    api("POST /api/lamps/3/light")
    assert api("POST /api/lamps/delete", {"ids": [2]}) == {"deleted": 1}
    assert api("GET /api/settings") == {"theme": "dark", "volume": 9}
    assert api("GET /api/lamps") == [lamps(3)[0], lamps(3)[2]]


def test_a_read_that_marks_its_entity(tmp_path):
    def inbox(*seen):
        return har_entry(
            "GET /api/mail", [{"id": n, "subject": f"Letter {'abcd'[n - 1]}", "seen": n in seen} for n in range(1, 5)]
        )

    opened = [har_entry(f"GET /api/mail/{n}", {"id": n, "subject": f"Letter {'abcd'[n - 1]}"}) for n in (1, 2)]
    api = Client.of(tmp_path, [inbox(), *opened, inbox(1, 2)])
    api("GET /api/mail/4")
    assert [letter["seen"] for letter in api("GET /api/mail")] == [False, False, False, True]


def test_an_operation_named_by_a_parameter(tmp_path):
    notes = [{"id": 1, "title": "Milk"}, {"id": 2, "title": "Nails"}, {"id": 3, "title": "Twine"}]
    entries = [
        har_entry("GET /api.php?action=listNotes", notes),
        har_entry("GET /api.php?action=deleteNote&id=2", {"ok": True}),
        har_entry("GET /api.php?action=listNotes", notes[::2]),
    ]
    api = Client.of(tmp_path, entries)
    api("GET /api.php?action=deleteNote&id=1")
    assert api("GET /api.php?action=listNotes") == notes[1:]


def test_entities_nested_in_a_create_are_made_with_it(tmp_path):
    def order(number, customer, *lines):
        return {"id": number, "customer": customer, "lines": [{"id": n, "item": item, "count": 2} for n, item in lines]}

    old, new = order(1, "Ada", (1, "rope"), (2, "tar")), order(2, "Bo", (3, "oars"))
    sent = {"customer": "Bo", "lines": [{"item": "oars", "count": 2}]}
    entries = [
        har_entry("GET /api/orders", [old]),
        har_entry("POST /api/orders", new, 201, sent=sent),
        har_entry("GET /api/orders", [old, new]),
    ]
    lines = [{"item": "sail", "count": 2}, {"item": "mast", "count": 2}]
    assert Client.of(tmp_path, entries)("POST /api/orders", {"customer": "Cy", "lines": lines}) == order(
        2, "Cy", (3, "sail"), (4, "mast")
    )


def test_a_child_that_comes_with_its_parent(tmp_path):
    def columns(board):
        return [{"id": board, "title": "Backlog", "board_id": board}]

    entries = [
        har_entry("GET /api/boards", [{"id": 1, "name": "Home"}]),
        har_entry("GET /api/boards/1/columns", columns(1)),
        har_entry("POST /api/boards", {"id": 2, "name": "Work"}, 201, sent={"name": "Work"}),
        har_entry("GET /api/boards/2/columns", columns(2)),
    ]
    api = Client.of(tmp_path, entries)
    for name in ("Garden", "Boat"):
        api("POST /api/boards", {"name": name})
    assert api("GET /api/boards/3/columns") == columns(3)


def test_the_entity_is_shown_only_to_a_write_that_asks_for_it(tmp_path):
    lamps, prefer = (
        [{"id": 1, "name": "Hall", "lit": False}, {"id": 2, "name": "Attic", "lit": False}],
        {"Prefer": "return=representation"},
    )
    entries = [
        har_entry("GET /lamps", lamps[:1]),
        har_entry("POST /lamps", lamps[1:], 201, sent={"name": "Attic"}, headers=prefer),
        har_entry("GET /lamps", lamps),
    ]
    api = Client.of(tmp_path, entries)
    assert api.answer("POST /lamps", {"name": "Attic"}, prefer.items()).body.value == lamps[1:]
    assert api.answer("POST /lamps", {"name": "Shed"}).body.kind == "none"


def test_a_link_header_is_computed(tmp_path):
    lamps = [{"id": n, "name": f"Lamp {letter}"} for n, letter in enumerate("abcdefg", 1)]

    def page(number):
        links = [(number + 1, "next")] * (number < 3) + [(3, "last")]
        header = ", ".join(f'<{ORIGIN}/api/lamps?page={n}&per_page=3>; rel="{rel}"' for n, rel in links)
        return har_entry(
            f"GET /api/lamps?page={number}&per_page=3", lamps[3 * number - 3 :][:3], answer_headers={"Link": header}
        )

    link = Client.of(tmp_path, [page(1), page(2), page(3)]).answer("GET /api/lamps?page=2&per_page=2").header("link")
    assert (
        link
        == f'<{ORIGIN}/api/lamps?page=3&per_page=2>; rel="next", <{ORIGIN}/api/lamps?page=4&per_page=2>; rel="last"'
    )


def test_text_that_is_spelled_from_the_id_is_told_to_the_comparer(api):
    (rule,) = api.answer("POST /api/books", {"title": "Deep Snow", "author_id": 3}).facts.generated
    assert (rule.pointer, rule.kind, rule.parts) == ("/url", "composed", (f"{ORIGIN}/api/books/", "/id", ""))
    assert api.answer("GET /api/books/5").facts.generated == ()


def test_the_comparer_is_told_where_a_create_gives_its_bare_id(tmp_path):
    lamps = [{"id": n, "name": name} for n, name in enumerate(("Hall", "Porch", "Attic"), 1)]
    entries = [
        har_entry("GET /api/lamps", lamps[:2]),
        har_entry("POST /api/lamps", {"result": 3}, 201, sent={"name": "Attic"}),
        har_entry("GET /api/lamps", lamps),
    ]
    assert Client.of(tmp_path, entries).answer("POST /api/lamps", {"name": "Shed"}).facts.identity_at == "/result"


def test_the_comparer_is_told_when_a_prediction_is_the_recording_of_another_call(tmp_path):
    api = Client.of(tmp_path, [har_entry(f"GET /api/greeting?lang={lang}", lang) for lang in ("en", "de")])
    assert [api.answer(f"GET /api/greeting?lang={lang}").facts.this_call for lang in ("de", "fr")] == [True, False]
