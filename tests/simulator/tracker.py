"""A small task tracker with no dialect of its own, and two scripts to run against it."""

from dataclasses import dataclass, field
from datetime import timedelta

from tests.support import START

PROJECTS = [("Harbour", "Dredging"), ("Apiary", ""), ("Orchard", "Pruning"), ("Foundry", "Casting"), ("Mill", "")]
TASKS = [
    ("Order sand", 0, 3, False),
    ("Mend the pier", 0, 1, True),
    ("Count hives", 1, 2, False),
    ("Graft pears", 2, 5, False),
    ("Order wax", 1, 4, True),
    ("Sweep the yard", 3, 2, False),
    ("Burn prunings", 2, 1, False),
    ("Paint buoys", 0, 4, False),
]
DEFAULTS = {"project": {"description": "", "archived": False}, "task": {"priority": 2, "done": False}}
REQUIRED = {"project": ["name"], "task": ["title", "project"]}


class Problem(Exception):
    def __init__(self, cause, name="", value=None):
        self.cause, self.name, self.value = cause, name, value


@dataclass
class Ask:
    """One operation. `target` and the value of `project` are positions in the order of creation."""

    verb: str
    kind: str
    target: int | None = None
    values: dict = field(default_factory=dict)
    where: tuple | None = None
    sort: tuple | None = None
    limit: int | None = None
    page: int = 0


class Tracker:
    def __init__(self, make_id):
        self.make_id, self.now = make_id, START - timedelta(hours=1)
        self.tables, self.made = {"project": {}, "task": {}}, {"project": 0, "task": 0}
        for name, description in PROJECTS:
            self.create("project", {"name": name, "description": description})
        for title, project, priority, done in TASKS:
            self.create(
                "task", {"title": title, "project": make_id("project", project), "priority": priority, "done": done}
            )

    def create(self, kind, values):
        self._check(kind, values, REQUIRED[kind])
        self.now += timedelta(seconds=1)
        identity = self.make_id(kind, self.made[kind])
        self.made[kind] += 1
        row = self.tables[kind][identity] = {
            "id": identity,
            **DEFAULTS[kind],
            **values,
            "created": self.now,
            "updated": self.now,
        }
        return row

    def get(self, kind, identity):
        if identity not in self.tables[kind]:
            raise Problem("missing", "id", identity)
        return self.tables[kind][identity]

    def update(self, kind, identity, values):
        row = self.get(kind, identity)
        self._check(kind, values, [])
        row.update(values, updated=self.now)
        return row

    def delete(self, kind, identity):
        self.get(kind, identity)
        return self.tables[kind].pop(identity)

    def find(self, ask):
        rows = list(self.tables[ask.kind].values())
        if ask.where:
            name, operator, value = ask.where
            tests = {
                "eq": lambda held: held == value,
                "gte": lambda held: held >= value,
                "has": lambda held: value in held.lower(),
            }
            rows = [row for row in rows if tests[operator](row[name])]
        if ask.sort:
            rows.sort(key=lambda row: row[ask.sort[0]], reverse=ask.sort[1])
        return rows[ask.page * ask.limit :][: ask.limit] if ask.limit else rows, len(rows)

    def _check(self, kind, values, required):
        for name in required:
            if name not in values:
                raise Problem("required", name)
        if any(row["name"] == values.get("name") for row in self.tables["project"].values()):
            raise Problem("duplicate", "name", values["name"])


def _written(kind, verb, target, **values):
    return [Ask(verb, kind, None if verb == "create" else target, values), Ask("get", kind, target), Ask("list", kind)]


CAPTURE = [
    Ask("list", "project"),
    Ask("list", "task"),
    *(Ask("get", kind, target) for kind in ("project", "task") for target in (0, 2, 90)),
    Ask("list", "project", sort=("name", False)),
    Ask("list", "project", limit=2),
    Ask("list", "task", limit=3),
    Ask("list", "task", limit=3, page=1),
    Ask("list", "task", limit=3, page=2),
    Ask("list", "task", sort=("title", True)),
    Ask("list", "task", where=("done", "eq", True)),
    Ask("list", "task", where=("priority", "gte", 4)),
    Ask("list", "task", where=("title", "has", "order")),
    Ask("list", "task", where=("project", "eq", 1)),
    *_written("project", "create", 5, name="Kiln", description="Firing"),
    *_written("project", "create", 6, name="Loom"),
    *_written("project", "update", 5, description="Glazing", archived=True),
    *_written("project", "update", 6, name="Weavery"),
    *_written("project", "delete", 6),
    *_written("task", "create", 8, title="Stack bricks", project=5, priority=5, done=True),
    *_written("task", "create", 9, title="Fetch clay", project=3),
    *_written("task", "update", 8, title="Stack the bricks", priority=1),
    *_written("task", "update", 9, done=True, project=5),
    *_written("task", "delete", 9),
    Ask("create", "project", values={"description": "No name"}),
    Ask("create", "project", values={"name": "Apiary"}),
    Ask("create", "task", values={"project": 1}),
    Ask("update", "task", 91, {"done": True}),
]

PROBE = [
    Ask("list", "project"),
    Ask("list", "task"),
    Ask("get", "project", 3),
    Ask("get", "task", 6),
    Ask("list", "task", limit=2, page=1),
    Ask("list", "project", limit=4, page=0),
    Ask("list", "project", limit=4, page=1),
    Ask("list", "task", sort=("title", False), limit=5),
    Ask("list", "project", sort=("name", True)),
    Ask("list", "task", where=("priority", "gte", 3), sort=("title", False)),
    Ask("list", "task", where=("title", "has", "the")),
    Ask("list", "task", where=("project", "eq", 2)),
    Ask("list", "project", where=("name", "eq", "Mill")),
    *_written("project", "create", 5, name="Dairy"),
    *_written("task", "create", 8, title="Churn butter", project=5, priority=4),
    *_written("task", "update", 3, done=True, title="Graft apples"),
    *_written("project", "update", 5, name="Creamery", description="Cheese too"),
    Ask("list", "task", where=("project", "eq", 5)),
    Ask("list", "task", where=("done", "eq", False)),
    *_written("task", "delete", 1),
    Ask("get", "project", 77),
    Ask("update", "task", 78, {"priority": 1}),
    Ask("create", "project", values={"name": "Orchard"}),
    Ask("create", "project", values={"archived": True}),
    Ask("create", "task", values={"project": 0, "priority": 1}),
    Ask("list", "project"),
    Ask("list", "task"),
]
