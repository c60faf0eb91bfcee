"""Small applications with one style of login each, and what a client does with them.

A factory takes `flawed`, which plants one fault that only a replay with the right credentials can find.
"""

import base64
import hashlib
import hmac
import re
import secrets
from urllib.parse import quote, unquote

from flask import Flask, abort, jsonify, make_response, redirect, request

PASSWORD = "tea & cake/4=two"
SCRIPTS = {}


def script(factory):
    return lambda steps: SCRIPTS.setdefault(factory.__name__, steps)


def token():
    """With the characters that each place escapes in its own way."""
    return f"{secrets.token_hex(10)}/{secrets.token_hex(10)}+1="


def application():
    app = Flask(__name__)
    for status in (400, 401, 403, 404):
        app.register_error_handler(status, lambda error: ({"error": error.name}, error.code))
    return app


def bearer():
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def as_bearer(value):
    return {"Authorization": f"Bearer {value}"}


def oauth(flawed=False):
    """The password grant. A refresh token works once."""
    app, access, refresh = application(), {}, {}

    @app.post("/oauth/token")
    def grant():
        form = request.form
        if form["grant_type"] == "password":
            user = form["username"] if form["password"] == PASSWORD else abort(400)
        else:
            user = (refresh.get if flawed else refresh.pop)(form["refresh_token"], None) or abort(400)
            access.clear()
        access[new := token()] = refresh[renewal := token()] = user
        return {"access_token": new, "refresh_token": renewal, "token_type": "Bearer"}

    app.get("/me")(lambda: {"name": access.get(bearer()) or abort(401)})
    return app


@script(oauth)
def _(new_client):
    client, login = new_client(), {"grant_type": "password", "username": "ann"}
    client.get("/me")
    client.post("/oauth/token", data={**login, "password": "not her password"})
    first = client.post("/oauth/token", data={**login, "password": PASSWORD}).json()
    client.get("/me", headers=as_bearer(first["access_token"]))
    renewal = {"grant_type": "refresh_token", "refresh_token": first["refresh_token"]}
    second = client.post("/oauth/token", data=renewal).json()
    for value in (first["access_token"], second["access_token"], "made-up-0123456789"):
        client.get("/me", headers=as_bearer(value))
    client.post("/oauth/token", data=renewal)


def rotating(flawed=False):
    """Each answer has a new session, and the old one is void. So is the last one after a logout."""
    app, sessions = application(), {}

    def with_session(user):
        sessions[new := secrets.token_hex(16)] = user
        response = jsonify(name=user)
        response.set_cookie("sid", new)
        return response

    @app.post("/login")
    def login():
        return with_session(request.json["user"] if request.json["password"] == PASSWORD else abort(401))

    @app.post("/logout")
    def logout():
        if not flawed:
            sessions.pop(request.cookies.get("sid"), None)
        response = jsonify(done=True)
        response.delete_cookie("sid")
        return response

    app.get("/me")(lambda: with_session(sessions.pop(request.cookies.get("sid"), None) or abort(401)))
    return app


@script(rotating)
def _(new_client):
    ann, bob = new_client(), new_client()
    for client, user in ((ann, "ann"), (bob, "bob")):
        client.post("/login", json={"user": user, "password": PASSWORD})
    for client in (ann, bob, new_client(), bob, ann):
        client.get("/me")
    last = ann.cookies["sid"]
    ann.post("/logout")
    ann.get("/me")
    new_client().get("/me", headers={"Cookie": f"sid={last}"})
    bob.get("/me")


def double_submit(flawed=False):
    app = application()

    @app.get("/start")
    def start():
        return {"ready": True}, {"Set-Cookie": f"XSRF-TOKEN={quote(token(), safe='')}; Path=/"}

    @app.post("/notes")
    def add():
        sent, held = request.headers.get("X-XSRF-TOKEN"), unquote(request.cookies.get("XSRF-TOKEN", ""))
        return ({"saved": True}, 201) if sent and (sent == held or flawed) else abort(403)

    return app


@script(double_submit)
def _(new_client):
    client = new_client()
    for _ in range(2):
        client.get("/start")
        client.post("/notes", headers={"X-XSRF-TOKEN": unquote(client.cookies["XSRF-TOKEN"])})
    client.post("/notes")
    client.post("/notes", headers={"X-XSRF-TOKEN": "forged-0123456789abc"})


def pages(flawed=False):
    """A login form with a hidden field, and a meta tag for scripts. Each token works once."""
    app, issued, users = application(), set(), {}

    def page(form):
        issued.add(new := token())
        field = f'<input value="{new}" type="hidden" name="authenticity_token"><input type="password" name="password">'
        response = make_response(f"<form>{field}</form>" if form else f'<meta name="csrf-token" content="{new}">')
        if "_session" not in request.cookies:
            response.set_cookie("_session", secrets.token_hex(16))
        return response

    def spend(sent):
        if sent not in issued:
            abort(403)
        if not flawed:
            issued.remove(sent)

    app.get("/login", endpoint="form")(lambda: page(form=True))
    app.get("/home", endpoint="home")(lambda: page(form=False))

    @app.post("/login")
    def login():
        spend(request.form["authenticity_token"])
        if request.form["password"] != PASSWORD:
            return page(form=True)
        users[request.cookies["_session"]] = request.form["user"]
        return redirect("/home")

    @app.post("/notes")
    def add():
        spend(request.headers.get("X-CSRF-Token"))
        return {"by": users.get(request.cookies.get("_session")) or abort(401)}, 201

    return app


@script(pages)
def _(new_client):
    client = new_client()
    page = client.get("/login")
    for password in ("not her password", PASSWORD):
        hidden = re.search('value="(.*?)"', page.text)[1]
        page = client.post("/login", data={"user": "ann", "password": password, "authenticity_token": hidden})
    header = {"X-CSRF-Token": re.search('content="(.*?)"', client.get("/home").text)[1]}
    client.post("/notes", headers=header)
    client.post("/notes", headers=header)


def api_keys(flawed=False):
    """A login by a header's token makes a key, which goes in a header or the query until it is revoked."""
    app, tokens, keys = application(), set(), set()

    @app.post("/auth/tokens")
    def login():
        tokens.add(new := token() if request.json["user"]["password"] == PASSWORD else abort(401))
        return {"name": "ann"}, 201, {"X-Subject-Token": new}

    @app.route("/keys", methods=["POST", "DELETE"])
    def manage():
        if request.headers.get("X-Auth-Token") not in tokens:
            abort(401)
        if request.method == "POST":
            keys.add(new := token())
            return {"data": {"key": new}}, 201
        keys.intersection_update(keys if flawed else ())
        return "", 204

    @app.get("/report")
    def report():
        return {"rows": 3} if request.headers.get("X-Api-Key", request.args.get("api_key")) in keys else abort(401)

    return app


@script(api_keys)
def _(new_client):
    client = new_client()
    login = client.post("/auth/tokens", json={"user": {"name": "ann", "password": PASSWORD}})
    mine = {"X-Auth-Token": login.headers["X-Subject-Token"]}
    key = client.post("/keys", headers=mine).json()["data"]["key"]
    client.get("/report", headers={"X-Api-Key": key})
    client.get("/report", params={"api_key": key})
    client.delete("/keys", headers=mine)
    client.get("/report", headers={"X-Api-Key": key})


def signed_links(flawed=False):
    app, key, files = application(), secrets.token_bytes(), ["menu", "prices"]

    def signature(name, salt):
        return hmac.new(key, f"{name}{salt}".encode(), hashlib.sha256).hexdigest()

    def link(name):
        salt = secrets.token_hex(12)
        return f"{request.host_url}files/{name}?v={salt}&signature={signature(name, salt)}"

    app.get("/files", endpoint="list")(lambda: [{"name": name, "url": link(name)} for name in files])

    @app.get("/files/<name>")
    def download(name):
        fits = request.args["signature"] == signature(name, request.args["v"])
        return {"text": files[0] if flawed else name} if fits else abort(403)

    return app


@script(signed_links)
def _(new_client):
    client = new_client()
    for file in reversed(client.get("/files").json()):
        client.get(file["url"])


def graphql(flawed=False):
    """The password and a refresh token stand inside the query's text."""
    app, users = application(), {}

    @app.post("/graphql")
    def run():
        query = request.json["query"]
        if found := re.search(r'login\(user: "(\w+)", password: "(.*?)"', query):
            user = found[1] if found[2] == PASSWORD else None
        elif found := re.search(r'renew\(refreshToken: "(.*?)"', query):
            user = users.get(found[1])
        else:
            return {"data": {"me": "ann" if flawed else users.get(request.headers["Authorization"][4:])}}
        if user is None:
            return {"data": None, "errors": [{"message": "denied"}]}
        users[new := token()] = users[renewal := token()] = user
        return {"data": {"session": {"token": new, "refreshToken": renewal}}}

    return app


@script(graphql)
def _(new_client):
    def session(call):
        query = f"mutation {{ session: {call} {{ token refreshToken }} }}"
        return client.post("/graphql", json={"query": query}).json()["data"]["session"]

    client = new_client()
    ann, bob = (session(f'login(user: "{user}", password: "{PASSWORD}")') for user in ("ann", "bob"))
    for each in (ann, bob, session(f'renew(refreshToken: "{bob["refreshToken"]}")')):
        client.post("/graphql", json={"query": "{ me }"}, headers={"Authorization": f"JWT {each['token']}"})


def soap(flawed=False):
    app, sessions = application(), set()

    @app.post("/service")
    def service():
        sent, xml = request.get_data(as_text=True), {"Content-Type": "text/xml"}
        if f"<password>{PASSWORD.replace('&', '&amp;')}</password>" in sent:
            sessions.add(new := secrets.token_hex(16))
            return f"<result><sessionId>{new}</sessionId></result>", xml
        is_known = any(f"<sessionId>{each}</sessionId>" in sent for each in sessions)
        return (f"<rows>{2 if flawed else 3}</rows>", xml) if is_known else abort(401)

    return app


@script(soap)
def _(new_client):
    client, xml = new_client(), {"Content-Type": "text/xml"}
    login = f"<login><user>ann</user><password>{PASSWORD.replace('&', '&amp;')}</password></login>"
    session = re.search("<sessionId>.*</sessionId>", client.post("/service", content=login, headers=xml).text)[0]
    client.post("/service", content=f"<count>{session}</count>", headers=xml)


def basic_login(flawed=False):
    """Basic authentication buys a token."""
    app, tokens = application(), set()

    @app.post("/token")
    def login():
        expected = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        tokens.add(new := token() if request.headers.get("Authorization") == expected else abort(401))
        return {"token": new}

    app.get("/me")(lambda: {"name": "ann"} if bearer() in tokens or flawed else abort(401))
    return app


@script(basic_login)
def _(new_client):
    client = new_client()
    client.post("/token", auth=("ann", "not her password"))
    client.get("/me", headers=as_bearer(client.post("/token", auth=("ann", PASSWORD)).json()["token"]))
    client.get("/me")


def new_password(flawed=False):
    app, passwords, tokens = application(), [PASSWORD], set()

    @app.post("/login")
    def login():
        tokens.add(new := token() if request.json["password"] in passwords else abort(401))
        return {"token": new}

    @app.put("/me")
    def change():
        passwords[len(passwords) * flawed :] = [request.json["password"] if bearer() in tokens else abort(401)]
        return "", 204

    return app


@script(new_password)
def _(new_client):
    client = new_client()
    mine = as_bearer(client.post("/login", json={"password": PASSWORD}).json()["token"])
    client.put("/me", json={"password": "a better one 77"}, headers=mine)
    for password in (PASSWORD, "a better one 77"):
        client.post("/login", json={"password": password})
