"""The tracker in dialects that send their operations through a few paths."""

import json
from urllib.parse import quote, urlencode

from tests.simulator.dialects import (
    CAMEL,
    STATUS,
    JsonRpc,
    Rest,
    TableGraphQl,
    Uuids,
    message,
    spelled,
    without_id,
)


class Services(Uuids):
    """`POST /package.Service/Method`."""

    names = CAMEL

    def operation(self, ask):
        return ask.verb.title() + ask.kind.title() + "s" * (ask.verb == "list")

    def arguments(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        return {ask.kind: {**target, **self.fields(ask.values)}} if ask.values else {**target, **self.options(ask)}

    def request(self, ask):
        return "POST", f"/tracker.v1.{ask.kind.title()}Service/{self.operation(ask)}", self.arguments(ask)

    def one(self, ask, row):
        return {ask.kind: self.fields(row)}

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items, "total": total}

    def written(self, ask, row):
        return 200, {} if ask.verb == "delete" else self.one(ask, row)


class TargetHeader(Services):
    """One path, and the operation in a header."""

    def request(self, ask):
        return "POST", "/", self.arguments(ask)

    def headers(self, ask):
        return {"X-Amz-Target": f"Tracker_20240101.{self.operation(ask)}"}


class Procedures(Rest):
    """Queries are GETs with their input as JSON, and every call is a batch of one."""

    names = CAMEL

    def request(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        options = {k: json.loads(v) if v in ("true", "false") else v for k, v in self.options(ask).items()}
        sent = {"0": {"json": {**target, **self.fields(ask.values), **options}}}
        path = f"/api/trpc/{ask.kind}.{'byId' if ask.verb == 'get' else ask.verb}?batch=1"
        if ask.verb in ("list", "get"):
            return "GET", f"{path}&input={quote(json.dumps(sent))}", None
        return "POST", path, sent

    def many(self, ask, items, total):
        return items

    def success(self, ask, result):
        shown = super().success(ask, result)[1] if ask.verb == "list" else self.one(ask, result)
        return 200, [{"result": {"data": {"json": shown}}}]

    def failure(self, ask, problem):
        return STATUS[problem.cause], [{"error": {"json": {"message": message(ask, problem)}}}]


class OneScript(Rest):
    """The operation in a parameter of no familiar name, and failures with status 200."""

    def request(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        sent = {**target, **{k: spelled(v) for k, v in self.sent(ask).items()}, **self.options(ask)}
        function = f"local_{ask.verb}_{ask.kind}" + "s" * (ask.verb == "list")
        return "POST", f"/webservice/rest/server.php?wsfunction={function}&wsformat=json", urlencode(sent) or None

    def written(self, ask, row):
        return 200, self.one(ask, row) if ask.verb == "create" else {"warnings": []}

    def failure(self, ask, problem):
        return 200, {"exception": "invalid_parameter", "errorcode": problem.cause, "message": message(ask, problem)}


class PositionalRpc(JsonRpc):
    """`model.method`, positional arguments, filters as arrays, and arrays of ids."""

    def arguments(self, ask):
        fields = TableGraphQl.selection(self, ask).split()[1:]
        name, operator, value = ask.where or ("", "eq", None)
        domain = [[self.name(name), {"eq": "=", "gte": ">=", "has": "ilike"}[operator], value]] if name else []
        order = ask.sort and [[ask.sort[0], "DESC" if ask.sort[1] else "ASC"]]
        return {
            "list": ("search_read", [domain, ask.page * (ask.limit or 0), ask.limit, order, fields]),
            "get": ("read", [[ask.target], fields]),
            "create": ("create", [[self.sent(ask)]]),
            "update": ("write", [[ask.target], self.sent(ask)]),
            "delete": ("delete", [[ask.target]]),
        }[ask.verb]

    def request(self, ask):
        verb, params = self.arguments(ask)
        return "POST", "/rpc", {"id": 7, "method": f"model.{ask.kind}.{verb}", "params": [*params, {}]}

    def one(self, ask, row):
        return [self.fields(row)]

    def success(self, ask, result):
        shown = [result["id"]] if ask.verb == "create" else None
        return 200, {
            "id": 7,
            "result": Rest.success(self, ask, result)[1] if ask.verb in ("list", "get") else shown,
            "error": None,
        }

    def failure(self, ask, problem):
        return 200, {"id": 7, "result": None, "error": message(ask, problem)}


class GeneralCall(PositionalRpc):
    """One method, whose arguments name the model and the real method."""

    def request(self, ask):
        verb, params = self.arguments(ask)
        options = {}
        if ask.verb == "list":
            options = dict(zip(("offset", "limit", "order", "fields"), params[1:], strict=True))
            params, options["order"] = params[:1], options["order"] and " ".join(options["order"][0])
        arguments = ["db", 2, "secret", f"x.{ask.kind}", verb.replace("delete", "unlink"), params, options]
        params = {"service": "object", "method": "execute_kw", "args": arguments}
        return "POST", "/jsonrpc", {"id": 7, "method": "call", "params": params}


class IdsInPlural(JsonRpc):
    """Ids are text and named after their type. `get` is a search, and writes answer with ids."""

    def make_id(self, kind, position):
        return str(10_000 * (1 + (kind == "task")) + position + 100 * self.seed)

    def entity(self, kind, row):
        return {f"{kind}id": row["id"], **without_id(self.fields(row))}

    names = (("project", "projectid"),)

    def where(self, name, operator, value):
        key = {"eq": "filter", "has": "search"}.get(operator)
        return {key: {name: value}} if key else {f"{name}_from": value}

    def sort(self, name, descending):
        return {"sortfield": name, "sortorder": "DESC" if descending else "ASC"}

    def request(self, ask):
        params = {
            "list": {"output": "extend", **self.options(ask)},
            "get": {"output": "extend", f"{ask.kind}ids": [ask.target]},
            "create": self.sent(ask),
            "update": {f"{ask.kind}id": ask.target, **self.sent(ask)},
            "delete": [ask.target],
        }[ask.verb]
        method = f"{ask.kind}.{ask.verb.replace('list', 'get')}"
        return "POST", "/api_jsonrpc.php", {"jsonrpc": "2.0", "id": 7, "method": method, "params": params, "auth": "t"}

    def one(self, ask, row):
        return [self.entity(ask.kind, row)]

    def written(self, ask, row):
        return 200, {f"{ask.kind}ids": [row["id"]]}

    def failure(self, ask, problem):
        outcome = {"result": []} if ask.verb == "get" else {"error": {"code": -32602, "data": message(ask, problem)}}
        return 200, {"jsonrpc": "2.0", "id": 7, **outcome}


class Batches(JsonRpc):
    """Every call is a batch."""

    def request(self, ask):
        method, path, sent = super().request(ask)
        return method, path, [sent]

    def success(self, ask, result):
        return 200, [super().success(ask, result)[1]]

    def failure(self, ask, problem):
        return 200, [super().failure(ask, problem)[1]]


class Overrides(Rest):
    """Every write is a POST that names its real method."""

    def request(self, ask):
        method, target, sent = super().request(ask)
        return (
            ("POST", target, {**(sent or {}), "_method": method})
            if ask.target and method != "GET"
            else (method, target, sent)
        )


class VerbsByGet(Rest):
    """`GET /rest/createTask?title=`."""

    def request(self, ask):
        name = ask.verb.replace("list", "get") + ask.kind.title() + "s" * (ask.verb == "list")
        sent = {
            **({"id": ask.target} if ask.target else {}),
            **{k: spelled(v) for k, v in self.sent(ask).items()},
            **self.options(ask),
        }
        return "GET", f"/rest/{name}?f=json&{urlencode(sent)}", None

    def one(self, ask, row):
        return {"response": {"status": "ok", ask.kind: self.fields(row)}}

    def many(self, ask, items, total):
        return {"response": {"status": "ok", f"{ask.kind}s": {ask.kind: items}}}

    def written(self, ask, row):
        return 200, self.one(ask, row) if ask.verb == "create" else {"response": {"status": "ok"}}

    def failure(self, ask, problem):
        return 200, {"response": {"status": "failed", "error": {"code": 70, "message": message(ask, problem)}}}


class VerbsInPaths(Rest):
    """`/task/view/1`, `/task/edit/1`, with each entity under its type's name."""

    def entity(self, kind, row):
        return {kind.title(): self.fields(row)}

    def request(self, ask):
        verb = {"list": "index", "get": "view", "create": "add", "update": "edit"}.get(ask.verb, ask.verb)
        query = urlencode(self.options(ask))
        path = f"/{ask.kind}s/{verb}" + ("" if ask.target is None else f"/{ask.target}") + (query and "?" + query)
        return "GET" if ask.verb in ("list", "get") else "POST", path, self.sent(ask) or None

    def many(self, ask, items, total):
        return items

    def written(self, ask, row):
        return 200, {"saved": True} if ask.verb == "delete" else self.one(ask, row)


class PagedByPost(Rest):
    def request(self, ask):
        if ask.verb == "list":
            return "POST", f"/api/{ask.kind}s/page", {**self.options(ask)}
        if ask.verb == "get":
            return "POST", f"/api/{ask.kind}s/detail", {"id": ask.target}
        verb = "remove" if ask.verb == "delete" else "save"
        return "POST", f"/api/{ask.kind}s/{verb}", {**({"id": ask.target} if ask.target else {}), **self.sent(ask)}

    def written(self, ask, row):
        return 200, {"id": row["id"]}


class PostedSearches(Rest):
    """The list is a POST to the collection's singular, with options in the body."""

    def request(self, ask):
        if ask.verb == "list":
            return "POST", f"/api/search/{ask.kind}", {**self.options(ask)}
        return super().request(ask)


TUNNELS = [
    Services,
    TargetHeader,
    Procedures,
    OneScript,
    PositionalRpc,
    GeneralCall,
    IdsInPlural,
    Batches,
    Overrides,
    VerbsByGet,
    VerbsInPaths,
    PagedByPost,
    PostedSearches,
]
