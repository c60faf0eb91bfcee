"""The tracker with other ways to name entities, to link them, and to say what a write does."""

from tests.simulator.dialects import Rest, Uuids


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


class OddLink(Rest):
    """Small numbers, in a field that is not named after what they stand for."""

    names = (("project", "container_id"),)

    def entity(self, kind, row):
        tasks = [each for each in self.tracker.tables["task"].values() if each["project"] == row["id"]]
        return self.fields(row) | ({"task_count": len(tasks)} if kind == "project" else {})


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


class ChildrenInside(Rest):
    def one(self, ask, row):
        tasks = [self.fields(each) for each in self.tracker.tables["task"].values() if each["project"] == row["id"]]
        return super().one(ask, row) | ({"tasks": tasks} if ask.kind == "project" else {})


IDENTITIES = [
    Saves,
    SavesWhole,
    OddLink,
    LinkEmbeddedByName,
    Summaries,
    TypedIds,
    RunTogetherIds,
    OddVerbs,
    OddVerbsByArgument,
    DeletesInBulk,
    DeletesByQuery,
    PatchesByBody,
    ChildrenInside,
]
