"""The tracker in further styles of GraphQL."""

from tests.simulator.dialects import CAMEL, STATUS, Relay, TableGraphQl, message, without_id


class WhereAndData(TableGraphQl):
    """`where` and `data` arguments, links as objects, and `connect`."""

    names = (("created", "createdAt"), ("updated", "updatedAt"))

    def make_id(self, kind, position):
        return "c" + self.digest(kind, position)[:24]

    def selection(self, ask):
        return super().selection(ask).replace("project", "project { id name }")

    def entity(self, kind, row):
        project = self.tracker.tables["project"].get(row.get("project"))
        return self.fields(row) | ({"project": {"id": project["id"], "name": project["name"]}} if project else {})

    def where(self, name, operator, value):
        test = {{"eq": "equals", "has": "contains"}.get(operator, operator): value}
        return {
            "where": {
                name: {"id": test}
                if name == "project"
                else test | {"mode": "insensitive"}
                if operator == "has"
                else test
            }
        }

    def sort(self, name, descending):
        return {"orderBy": [{name: "desc" if descending else "asc"}]}

    def paging(self, limit, page):
        return {"take": limit, "skip": page * limit}

    def operation(self, ask):
        if ask.verb == "list":
            return f"{ask.kind}s", self.options(ask)
        data = {k: {"connect": {"id": v}} if k == "project" else v for k, v in ask.values.items()}
        arguments = {"where": {"id": ask.target}} if ask.target else {}
        return ask.kind if ask.verb == "get" else ask.verb + ask.kind.title(), arguments | (
            {"data": data} if data else {}
        )


class Namespaces(TableGraphQl):
    """`tasks { single(id: 1) }`, and a result object beside each write."""

    names = CAMEL

    def selection(self, ask):
        fields = super().selection(ask)
        if ask.verb in ("list", "get"):
            return fields
        return "responseResult { succeeded errorCode message }" + f" {ask.kind} {{ {fields} }}" * (ask.verb != "delete")

    def operation(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        return ask.verb.replace("get", "single"), {**target, **self.fields(ask.values), **self.options(ask)}

    def request(self, ask):
        method, path, sent = super().request(ask)
        return method, path, {**sent, "query": sent["query"].replace("{", f"{{ {ask.kind}s {{", 1) + " }"}

    def written(self, ask, row):
        result = {"responseResult": {"succeeded": True, "errorCode": 0, "message": "Done"}}
        return 200, result if ask.verb == "delete" else {**result, ask.kind: self.one(ask, row)}

    def success(self, ask, result):
        return 200, {"data": {f"{ask.kind}s": super().success(ask, result)[1]["data"]}}

    def failure(self, ask, problem):
        if ask.verb == "get":
            return 200, {"errors": [{"message": message(ask, problem)}], "data": {f"{ask.kind}s": {"single": None}}}
        result = {"succeeded": False, "errorCode": STATUS[problem.cause], "message": message(ask, problem)}
        return 200, {"data": {f"{ask.kind}s": {ask.verb: {"responseResult": result, ask.kind: None}}}}


class PayloadErrors(Relay):
    """`nodes`, verbs last, errors in the payload, and `extensions` on every answer."""

    def selection(self, ask):
        fields = TableGraphQl.selection(self, ask)
        payload = f"{ask.kind} {{ {fields} }} errors {{ field message }}"
        return {"list": f"totalCount nodes {{ {fields} }}", "get": fields}.get(ask.verb, payload)

    def paging(self, limit, page):
        return {"first": limit, "offset": page * limit}

    def operation(self, ask):
        if ask.verb in ("list", "get"):
            return super().operation(ask)
        target = {"id": ask.target} if ask.target else {}
        return ask.kind + ask.verb.title(), target | ({"input": self.fields(ask.values)} if ask.values else {})

    def many(self, ask, items, total):
        return {"totalCount": total, "nodes": items}

    def written(self, ask, row):
        return 200, {ask.kind: self.one(ask, row), "errors": []}

    def success(self, ask, result):
        return 200, {**super().success(ask, result)[1], "extensions": {"cost": 1}}

    def failure(self, ask, problem):
        payload = {ask.kind: None, "errors": [{"field": problem.name, "message": message(ask, problem)}]}
        return 200, {
            "data": {self.operation(ask)[0]: None if ask.verb == "get" else payload},
            "extensions": {"cost": 1},
        }


class AttributesInGraphQl(TableGraphQl):
    names = CAMEL

    def make_id(self, kind, position):
        return str(super().make_id(kind, position))

    def selection(self, ask):
        data = f"data {{ id attributes {{ {super().selection(ask)[3:]} }} }}"
        return data + " meta { pagination { total } }" * (ask.verb == "list")

    def entity(self, kind, row):
        return {"id": row["id"], "attributes": without_id(self.fields(row))}

    def operation(self, ask):
        if ask.verb == "list":
            return f"{ask.kind}s", self.options(ask)
        arguments = ({"id": ask.target} if ask.target else {}) | ({"data": self.sent(ask)} if ask.values else {})
        return ask.kind if ask.verb == "get" else ask.verb + ask.kind.title(), arguments

    def one(self, ask, row):
        return {"data": self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        return {"data": items, "meta": {"pagination": {"total": total}}}

    def failure(self, ask, problem):
        if ask.verb == "get":
            return 200, {"data": {ask.kind: {"data": None}}}
        return 200, {"errors": [{"message": message(ask, problem)}], "data": {self.operation(ask)[0]: None}}


class SparseSelections(WhereAndData):
    """Each operation selects other fields, and a write only the id."""

    def selection(self, ask):
        label = "name" if ask.kind == "project" else "title"
        if ask.verb == "list" and ask.sort:
            return label
        return (
            super().selection(ask) if ask.verb in ("list", "get") else "id" if ask.verb != "update" else f"id {label}"
        )

    def success(self, ask, result):
        ((root, shown),) = super().success(ask, result)[1]["data"].items()

        def cut(item):
            return {k: v for k, v in item.items() if k in self.selection(ask).split()}

        return 200, {"data": {root: list(map(cut, shown)) if ask.verb == "list" else cut(shown)}}


class Aggregates(TableGraphQl):
    def request(self, ask):
        method, path, sent = super().request(ask)
        count = f" {ask.kind}s_aggregate" + "(where: $where)" * bool(ask.where) + " { aggregate { count } } }"
        return method, path, {**sent, "query": sent["query"][:-1] + count} if ask.verb == "list" else sent

    def success(self, ask, result):
        data = super().success(ask, result)[1]["data"]
        return 200, {
            "data": data
            | ({f"{ask.kind}s_aggregate": {"aggregate": {"count": result[1]}}} if ask.verb == "list" else {})
        }


class Viewer(Relay):
    """Every read hangs below `viewer`."""

    def request(self, ask):
        method, path, sent = super().request(ask)
        query = sent["query"].replace("{", "{ viewer {", 1) + " }"
        return method, path, {**sent, "query": query} if ask.verb in ("list", "get") else sent

    def success(self, ask, result):
        body = super().success(ask, result)[1]
        return 200, {"data": {"viewer": body["data"]}} if ask.verb in ("list", "get") else body

    def failure(self, ask, problem):
        body = super().failure(ask, problem)[1]
        return 200, {"data": {"viewer": body["data"]}} if ask.verb == "get" else body


class GlobalNodes(Relay):
    """One entity is read only through `node`."""

    def operation(self, ask):
        return ("node", {"id": ask.target}) if ask.verb == "get" else super().operation(ask)

    def selection(self, ask):
        return (
            f"... on {ask.kind.title()}Node {{ {super().selection(ask)} }}"
            if ask.verb == "get"
            else super().selection(ask)
        )


class Unions(TableGraphQl):
    def selection(self, ask):
        fields = super().selection(ask)
        return fields if ask.verb == "list" else f"... on Thing {{ {fields} }} ... on Problem {{ message }}"

    def failure(self, ask, problem):
        return 200, {"data": {self.operation(ask)[0]: {"message": message(ask, problem)}}}


GRAPHS = [
    WhereAndData,
    Namespaces,
    PayloadErrors,
    AttributesInGraphQl,
    SparseSelections,
    Aggregates,
    Viewer,
    GlobalNodes,
    Unions,
]
