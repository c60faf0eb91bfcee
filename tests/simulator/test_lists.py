"""What a capture shows on one list holds on the others, and what it never shows goes by convention."""

import json
from urllib.parse import quote, urlencode

import pytest

from tests.simulator.client import Client
from tests.support import ORIGIN, har_entry

CREWS = [{"id": n, "name": name} for n, name in enumerate(("Reef", "Dune", "Alder", "Moss", "Birch"), 11)]
BOATS = [
    {
        "id": n,
        "name": name,
        "seats": seats,
        "crew_id": crew,
        "built": built,
        "tags": tags,
        "dock": {"pier": pier, "bay": n},
    }
    for n, name, seats, crew, built, tags, pier in (
        (1, "Tern", 4, 11, "2020-05-01", ["fast"], "north"),
        (2, "Gull", 9, 12, "2018-01-01", ["fast", "old"], "south"),
        (3, "Heron", 2, 11, "2023-07-01", [], "north"),
        (4, "Auk", 6, 13, "2021-03-01", ["old"], "south"),
        (5, "Loon", 7, 14, "2019-09-01", [], "east"),
    )
]
TABLES = {"boats": BOATS, "crews": CREWS}


def harbour(folder, *more, wrap=lambda name, rows: rows):
    entries = [har_entry(f"GET /api/{name}", wrap(name, rows)) for name, rows in TABLES.items()]
    entries += [har_entry(f"GET /api/{name}/{row['id']}", row) for name, rows in TABLES.items() for row in rows[:2]]
    return Client.of(folder, entries + [har_entry(f"GET /api/{target}", body) for target, body in more])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return harbour(tmp_path_factory.mktemp("plain"))


def ids(rows):
    return [row["id"] for row in rows]


def tree(name, value):
    return f"{name}={quote(json.dumps(value))}"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("or=(seats.lt.3,and(seats.gt.6,name.like.G*))", [2, 3]),
        ("tags=cs.{fast,old}", [2]),
        ("tags_not_in=old", [1, 3, 5]),
        ("seats>=7", [2, 5]),
        ("built=ge2021-01-01", [3, 4]),
        ("built__year=2019", [5]),
        ("since=2021-01-01", [3, 4]),
        ("start_date=2019-01-01&end_date=2020-12-31", [1, 5]),
        ("include=2,4", [2, 4]),
        ("name_filter=uk", [4]),
        ("filter[name:like]=%25on", [3, 5]),
        ("filters[crew][name][$eq]=Reef", [1, 3]),
        ("filters[$or][0][seats][$lt]=3&filters[$or][1][name][$eq]=Auk", [3, 4]),
        ("where[seats][greater_than]=6", [2, 5]),
        ("filter=seats||$gt||6", [2, 5]),
        ("filter=seats:>6%2Btags:old", [2]),
        ("filter=seats:[4 TO 6]", [1, 4]),
        ("filter=name:[Tern,Auk]", [1, 4]),
        ("filter=(seats>5 %26%26 crew.name='Dune')", [2]),
        ("$filter=contains(tolower(name),'on') and seats gt 2", [5]),
        ("filter=seats between 4 and 6", [1, 4]),
        ("filter=name==*on;seats=out=(2,3)", [5]),
        (tree("where", {"NOT": {"name": {"contains": "on", "mode": "insensitive"}}}), [1, 2, 4]),
        (tree("where", {"tags": {"$elemMatch": {"$eq": "old"}}}), [2, 4]),
        (tree("where", {"dock.pier": "north"}), [1, 3]),
        (
            tree(
                "filter",
                {
                    "must": [{"key": "seats", "range": {"gte": 7}}],
                    "must_not": [{"key": "name", "match": {"value": "Gull"}}],
                },
            ),
            [5],
        ),
        (tree("query", {"bool": {"must": [{"range": {"seats": {"gt": 4}}}, {"term": {"name": "Auk"}}]}}), [4]),
        (tree("filter", {"where": {"seats": {"between": [4, 6]}}, "order": "name ASC"}), [4, 1]),
        ("_sort_desc=seats&limit=2", [2, 5]),
        ("sort=name&sort_reverse=true&limit=2", [1, 5]),
        ("_sort=crew_id,seats&_order=desc,asc", [5, 4, 2, 3, 1]),
        ("order[built]=desc&limit=1", [3]),
    ],
)
def test_spellings_that_the_capture_lacks(plain, query, expected):
    assert ids(plain(f"GET /api/boats?{query}")) == expected


def test_a_filter_on_the_entities_that_link_here(plain):
    assert ids(plain("GET /api/crews?boats__seats__gt=6")) == [12, 14]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("crews/11?select=name,boats(name)", {"name": "Reef", "boats": [{"name": "Tern"}, {"name": "Heron"}]}),
        ("boats/4?select=title:name,crews(name)", {"title": "Auk", "crews": {"name": "Alder"}}),
        ("boats/4?fields=name,dock.pier", {"name": "Auk", "dock": {"pier": "south"}}),
        ("boats/4?fields=-dock,-tags,-built,-seats", {"id": 4, "name": "Auk", "crew_id": 13}),
        ("boats/4?$select=name&$expand=crew($select=name)", {"name": "Auk", "crew": {"name": "Alder"}}),
        ("boats/4?fields[0]=name&populate[crew][fields][0]=name", {"name": "Auk", "crew": {"name": "Alder"}}),
        ("boats/4?fields=name&populate[crew]=true", {"name": "Auk", "crew": CREWS[2]}),
    ],
)
def test_selections(plain, target, expected):
    assert plain(f"GET /api/{target}") == expected


def test_expanded_entities_go_in_the_member_that_the_capture_shows(tmp_path):
    api = harbour(tmp_path, ("boats/1?expand=crew_id", {**BOATS[0], "expand": {"crew_id": CREWS[0]}}))
    assert api("GET /api/boats/4?expand=crew_id") == {**BOATS[3], "expand": {"crew_id": CREWS[2]}}
    assert api("GET /api/boats?expand=crew_id")[4] == {**BOATS[4], "expand": {"crew_id": CREWS[3]}}


def test_odd_names_carry_over(tmp_path):
    api = harbour(
        tmp_path,
        ("boats?howmany=2", BOATS[:2]),
        ("boats?howmany=2&startIndex=2", BOATS[1:3]),
        ("boats?seats__from=6", [BOATS[1], BOATS[4]]),
    )
    assert ids(api("GET /api/crews?howmany=2&startIndex=3")) == [13, 14]
    assert ids(api("GET /api/crews?id__from=13")) == [14, 15]


def test_a_count_in_place_of_the_list(tmp_path):
    api = harbour(tmp_path, ("boats?tally=yes", {"n": 5}), wrap=lambda name, rows: {"items": rows})
    assert api("GET /api/crews?tally=yes&name=Dune") == {"n": 1}


def test_null_for_an_empty_list(tmp_path):
    api = harbour(tmp_path, ("boats?name=None", {"items": None}), wrap=lambda name, rows: {"items": rows})
    assert api("GET /api/crews?name=None") == {"items": None}


def test_a_view_is_completed_from_peers(tmp_path):
    def detail(row):
        return {
            **row,
            "note": {"raw": row["name"], "html": f"<p>{row['name']}</p>"},
            "trail": ["crews", str(row["id"])],
        }

    listed = [{**row, "note": {"html": f"<p>{row['name']}</p>"}} for row in CREWS]
    entries = [
        har_entry("GET /crews", listed),
        *(har_entry(f"GET /crews/{row['id']}", detail(row)) for row in CREWS[:2]),
    ]
    assert Client.of(tmp_path, entries)("GET /crews/14") == detail(CREWS[3])


def numbered(name, query):
    size, page = int(query.get("page_size", 3)), int(query.get("page", 1))
    rows = ordered(name, query)

    def link(number):
        asked = {key: value for key, value in {**query, "page": number}.items() if (key, value) != ("page", 1)}
        return f"{ORIGIN}/api/{name}?{urlencode(sorted(asked.items()))}".rstrip("?")

    return {
        "count": len(rows),
        "next": link(page + 1) if page * size < len(rows) else None,
        "previous": link(page - 1) if page > 1 else None,
        "results": rows[(page - 1) * size : page * size],
    }


def hypermedia(name, query):
    size, page = int(query.get("page_size", 20)), int(query.get("page", 1))
    rows = ordered(name, query)
    pages = -(-len(rows) // size)
    targets = {"self": page} | ({"first": 1, "last": pages} if pages > 1 else {})
    targets |= ({"prev": page - 1} if page > 1 else {}) | ({"next": page + 1} if page < pages else {})
    rest = "".join(f"&{key}={value}" for key, value in query.items() if key == "sort")
    links = {rel: {"href": f"{ORIGIN}/api/{name}?page={n}&page_size={size}{rest}"} for rel, n in targets.items()}
    return {
        "_embedded": {name: rows[(page - 1) * size : page * size]},
        "_links": {**links, "profile": {"href": f"{ORIGIN}/api/profile/{name}"}},
        "page": {"size": size, "totalElements": len(rows), "totalPages": pages, "number": page},
    }


def buttons(name, query):
    size, page = int(query.get("page_size", 15)), int(query.get("page", 1))
    rows = ordered(name, query)
    pages, shown = -(-len(rows) // size), rows[(page - 1) * size : page * size]

    def url(number):
        return f"{ORIGIN}/api/{name}?page={number}" if 1 <= number <= pages else None

    labels = [("Back", page - 1), *((str(n), n) for n in range(1, pages + 1)), ("On", page + 1)]
    return {
        "current_page": page,
        "data": shown,
        "first_page_url": url(1),
        "from": (page - 1) * size + 1,
        "last_page": pages,
        "last_page_url": url(pages),
        "links": [{"url": url(n), "label": label, "active": label == str(page)} for label, n in labels],
        "next_page_url": url(page + 1),
        "path": f"{ORIGIN}/api/{name}",
        "per_page": size,
        "prev_page_url": url(page - 1),
        "to": (page - 1) * size + len(shown),
        "total": len(rows),
    }


def marked(name, query):
    rows, size = ordered(name, query), int(query.get("page_size", 100))
    start = ids(rows).index(int(query["marker"])) + 1 if "marker" in query else 0
    shown = rows[start : start + size]
    links = [{"rel": "self", "href": f"/api/{name}?{urlencode(query)}".rstrip("?")}]
    if start + size < len(rows):
        links.append({"rel": "next", "href": f"/api/{name}?{urlencode({**query, 'marker': shown[-1]['id']})}"})
    return {name: shown, "links": links}


def ordered(name, query):
    return sorted(TABLES[name], key=lambda row: row[query.get("sort", "id")])


@pytest.mark.parametrize(
    ("envelope", "second", "asked"),
    [
        (numbered, {"page": 2}, {"page": 3}),
        (hypermedia, {"page": 2}, {"page": 3}),
        (buttons, {"page": 2}, {"page": 3}),
        (marked, {"marker": 2}, {"marker": 13}),
    ],
)
def test_paging_that_one_list_shows(tmp_path, envelope, second, asked):
    recorded = [("boats", {}), ("crews", {}), ("boats", {"page_size": 2}), ("boats", {"page_size": 2, **second})]
    recorded += [("boats", {"sort": "name", "page_size": 4})]
    recorded += [(name, {"page": 2}) for name in TABLES if envelope is numbered]
    entries = [har_entry(f"GET /api/{name}?{urlencode(query)}", envelope(name, query)) for name, query in recorded]
    entries += [har_entry(f"GET /api/{name}/{rows[0]['id']}", rows[0]) for name, rows in TABLES.items()]
    api = Client.of(tmp_path, entries)
    for query in (
        {"page_size": 4},
        {"sort": "name"},
        {"sort": "name", "page_size": 2, **asked},
        {"page_size": 1, **asked},
    ):
        assert api(f"GET /api/crews?{urlencode(query)}") == envelope("crews", query)


def test_a_list_hides_by_several_states_and_so_does_its_neighbour(tmp_path):
    notes = [{"id": n, "status": status} for n, status in enumerate(("new", "seen", "spam", "gone"), 1)]
    memos = [{"id": 7, "status": "new", "to": "Bo"}, {"id": 8, "status": "seen", "to": "Cy"}]
    entries = [har_entry("GET /notes", notes[:2]), har_entry("GET /memos", memos), har_entry("GET /memos/7", memos[0])]
    entries += [har_entry(f"GET /notes/{note['id']}", note) for note in notes]
    entries += [har_entry("PATCH /memos/7", {**memos[0], "to": "Al"}, sent={"to": "Al"})]
    api = Client.of(tmp_path, entries)
    api("PATCH /memos/8", {"status": "spam"})
    assert ids(api("GET /memos")) == [7]


def test_figures_count_entities(tmp_path):
    entries = [har_entry(f"GET /api/{name}", rows) for name, rows in TABLES.items()]
    entries += [har_entry("GET /api/overview", {"totalBoats": 5, "crews": 5, "uptime": 5})]
    entries += [har_entry("GET /api/boats/5", BOATS[4]), har_entry("DELETE /api/boats/5", None, 204)]
    api = Client.of(tmp_path, [*entries, har_entry("GET /api/boats", BOATS[:4])])
    api.answer("DELETE /api/boats/2")
    assert api("GET /api/overview") == {"totalBoats": 4, "crews": 5, "uptime": 5}
