"""The tracker with other ways to name entities, to link them, and to say what a write does."""

from dataclasses import replace

from tests.simulator.dialects import Hal, Rest, Tokens, Uuids
from tests.support import ORIGIN


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


class Saves(Rest):
    """One route creates an entity or, given an id, changes it."""

    def request(self, ask):
        if ask.verb == "update":
            return "POST", self.path(ask.kind), {"id": ask.target, **self.sent(ask)}
        return super().request(ask)

    def written(self, ask, row):
        return 200, {"id": row["id"], "status": "success"}


class SavesWhole(Saves, Uuids):
    def written(self, ask, row):
        return 200, self.one(ask, row)


class NestedOnly(Rest):
    """Only paths say which project a task is in."""

    def entity(self, kind, row):
        return self.fields(without(row, "project"))

    def request(self, ask):
        if ask.where and ask.where[0] == "project":
            return "GET", self.path("project", ask.where[2]) + "/tasks", None
        if ask.verb == "create" and "project" in ask.values:
            return "POST", self.path("project", ask.values["project"]) + "/tasks", without(ask.values, "project")
        return super().request(ask)


class OddLink(Rest):
    """Small numbers, in a field that is not named after what they stand for."""

    names = (("project", "container_id"),)

    def entity(self, kind, row):
        tasks = [each for each in self.tracker.tables["task"].values() if each["project"] == row["id"]]
        return self.fields(row) | ({"task_count": len(tasks)} if kind == "project" else {})


class LinkShownByName(Rest):
    def entity(self, kind, row):
        shown = {"project_name": self.tracker.get("project", row["project"])["name"]} if kind == "task" else {}
        return self.fields(without(row, "project")) | shown


class LinkEmbeddedByName(Rest):
    def entity(self, kind, row):
        shown = {"project": {"name": self.tracker.get("project", row["project"])["name"]}} if kind == "task" else {}
        return self.fields(without(row, "project")) | shown


class Summaries(Rest):
    """Lists call the id by another name, and show little else."""

    def many(self, ask, items, total):
        rows = ({f"{ask.kind}_id": item["id"], **without(item, "id", "created_at", "updated_at")} for item in items)
        return super().many(ask, list(rows), total)


class TypedIds(Rest):
    """No field is plainly the id."""

    def entity(self, kind, row):
        return {f"{kind}_id": row["id"], **self.fields(without(row, "id"))}

    def written(self, ask, row):
        return 200, {"message": f"{ask.verb}d", **({f"{ask.kind}_id": row["id"]} if ask.verb == "create" else {})}


class RunTogetherIds(Rest):
    names = (("project", "projectid"),)

    def entity(self, kind, row):
        return {f"{kind}id": row["id"], **self.fields(without(row, "id"))}


class OddVerbs(Rest):
    """Words that no list of verbs has."""

    def request(self, ask):
        if ask.verb in ("update", "delete"):
            verb = {"update": "amend", "delete": "discard"}[ask.verb]
            return "POST", f"{self.path(ask.kind, ask.target)}/{verb}", self.sent(ask) or None
        return super().request(ask)


class OddVerbsByArgument(Rest):
    def request(self, ask):
        if ask.verb in ("list", "get"):
            return super().request(ask)
        verb = {"create": "open", "update": "amend", "delete": "discard"}[ask.verb]
        return "POST", f"/api/{verb}-{ask.kind}", self.sent(ask) | ({"id": ask.target} if ask.target else {})


class DeletesInBulk(Rest):
    def request(self, ask):
        if ask.verb == "delete":
            return "POST", self.path(ask.kind) + "/bulk", {"action": "delete", "ids": [ask.target]}
        return super().request(ask)


class DeletesByQuery(Rest):
    def request(self, ask):
        if ask.verb == "delete":
            return "DELETE", f"{self.path(ask.kind)}?ids[]={ask.target}", None
        return super().request(ask)


class PatchesByBody(Rest):
    """Changes go to the collection, in an array."""

    def request(self, ask):
        if ask.verb == "update":
            return "PATCH", self.path(ask.kind), [{"id": ask.target, **self.sent(ask)}]
        if ask.verb == "delete":
            return "DELETE", self.path(ask.kind), [{"id": ask.target}]
        return super().request(ask)

    def written(self, ask, row):
        return 200, {"id": row["id"]} if ask.verb == "create" else [{"id": row["id"]}]


class TwoIds(Rest):
    """Links hold the number, and paths the token."""

    def uid(self, kind, identity):
        return self.digest(kind, identity)[:14]

    def entity(self, kind, row):
        return self.fields(row) | {"uid": self.uid(kind, row["id"])}

    def path(self, kind, identity=None):
        return super().path(kind, identity and self.uid(kind, identity))


class Versions(Tokens):
    """Each change makes a row with a new number."""

    names = (("id", "documentId"),)

    def entity(self, kind, row):
        return {"id": int(self.digest(row["id"], row["updated"])[:4], 16), **self.fields(row)}


class Associations(Hal):
    """A link is sent as a URL, and shown only at a path of its own."""

    def entity(self, kind, row):
        shown = super().entity(kind, without(row, "project"))
        if kind == "task":
            shown["_links"]["project"] = {"href": f"{ORIGIN}{self.path(kind, row['id'])}/project"}
        return shown

    def sent(self, ask):
        linked = {"project": ORIGIN + self.path("project", ask.values["project"])} if "project" in ask.values else {}
        return ask.values | linked

    def request(self, ask):
        if ask.where and ask.where[0] == "project":
            return "GET", self.path("project", ask.where[2]) + "/tasks", None
        return super().request(ask)


class ChildrenInside(Rest):
    def one(self, ask, row):
        tasks = [self.fields(each) for each in self.tracker.tables["task"].values() if each["project"] == row["id"]]
        return super().one(ask, row) | ({"tasks": tasks} if ask.kind == "project" else {})


class OnlyNames(Tokens):
    """A list gives nothing but ids."""

    def many(self, ask, items, total):
        return {"data": [{"id": item["id"]} for item in items]}


class BareIds(Tokens):
    def many(self, ask, items, total):
        return {"reply": {"data": {f"{ask.kind}s": [item["id"] for item in items]}}}


class ChosenIds(Uuids):
    """The caller chooses the id, and the same call creates and changes."""

    update_method = "PUT"

    def make_id(self, kind, position):
        return f"{kind}-{chr(97 + position % 26)}{position // 26 or ''}"

    def request(self, ask):
        if ask.verb == "create":
            return super().request(
                replace(ask, verb="update", target=self.make_id(ask.kind, self.tracker.made[ask.kind]))
            )
        return super().request(ask)

    def written(self, ask, row):
        return 200, {"acknowledged": True}


IDENTITIES = [
    each for each in list(globals().values()) if getattr(each, "__module__", "") == __name__ and isinstance(each, type)
]
