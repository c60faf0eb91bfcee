"""The recordings as other applications would spell them. A rewrite changes the HAR entries of a probe and its twin."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from pytest_envfidelity.core.jsonvalue import Json
from twins.applications import Application, partners, put

Rewrite = Callable[[list[Json], list[Json]], None]
NewId = Callable[[int, int], int]

_REFERENCE = re.compile(r"(.+?)(?:_id|Id|ID)(s?)")
_SMALL_NUMBER = re.compile(r"((?<![A-Za-z0-9._-])(?<![0-9]:)[0-9]{1,6}(?![A-Za-z0-9:-])|(?<=[a-z]-)[0-9]{1,6}$)")
_LATER = timedelta(days=203)


def rewritten(application: Application, rewrite: Rewrite, folder: Path) -> Application:
    folder /= application.folder.name
    for path in application.paths:
        files = {side: json.loads((application.folder / side / path.name).read_bytes()) for side in ("probes", "twins")}
        rewrite(files["probes"]["log"]["entries"], files["twins"]["log"]["entries"])
        for side, document in files.items():
            (folder / side).mkdir(parents=True, exist_ok=True)
            (folder / side / path.name).write_text(json.dumps(document), encoding="utf-8")
    return Application(folder)


def shuffle_lists(_: list[Json], twin: list[Json]) -> None:
    chance = random.Random(1)
    _change_containers(twin, lambda value: chance.sample(value, len(value)) if isinstance(value, list) else value)


def renaming(own: str, reference: str) -> Rewrite:
    """`id` becomes `own`, and `user_id` becomes `reference` with `user` filled in."""

    def name(key: str) -> str:
        found = _REFERENCE.fullmatch(key)
        return own if key in ("id", "ID", "objectId") else reference.format(found[1]) + found[2] if found else key

    def rename(value: Json) -> Json:
        if not isinstance(value, dict):
            return value
        return {key if name(key) in value else name(key): member for key, member in value.items()}

    return lambda probe, twin: _change_containers(probe + twin, rename)


def keying(*, keep_id: bool) -> Rewrite:
    """A list of entities becomes an object with their ids as keys."""

    def key(value: Json) -> Json:
        if not (isinstance(value, list) and value and all(isinstance(item, dict) and "id" in item for item in value)):
            return value
        keyed = {str(item["id"]): {k: member for k, member in item.items() if keep_id or k != "id"} for item in value}
        return keyed if len(keyed) == len(value) else value

    return lambda probe, twin: _change_containers(probe + twin, key)


def renumber(new_id: NewId, probe: list[Json], twin: list[Json]) -> None:
    """Each small number that differs in the twin becomes what `new_id` makes of the probe's and the twin's."""
    for ours, theirs in zip(probe, twin, strict=False):
        theirs["request"]["url"] = _renumbered(new_id, ours["request"]["url"], theirs["request"]["url"])
        sent, twin_sent = ours["request"].get("postData", {}), theirs["request"].get("postData", {})
        if sent.get("text") and twin_sent.get("text"):
            twin_sent["text"] = _renumbered(new_id, sent["text"], twin_sent["text"])
        body = _body(theirs)
        for keys, live, value in partners(_body(ours), body):
            if type(live) is type(value) is str:
                body = put(body, keys, _renumbered(new_id, live, value)) if live != value else body
            elif type(live) is type(value) is int and live != value and live < 10**6:
                body = put(body, keys, new_id(live, value))
        for header, twin_header in zip(ours["response"]["headers"], theirs["response"]["headers"], strict=False):
            if header["name"].lower() == twin_header["name"].lower() == "location":
                twin_header["value"] = _renumbered(new_id, header["value"], twin_header["value"])
        _set_body(theirs, body)


def months_later(_: list[Json], twin: list[Json]) -> None:
    """Every date near the twin's recording moves, in whatever spelling."""
    start = datetime.fromisoformat(twin[0]["startedDateTime"])
    days = [start + timedelta(days=offset) for offset in (-1, 0, 1)]
    spellings = ("%Y-%m-%d", "%a, %d %b %Y", "%Y%m%d", "%Y/%m/%d", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y")
    dates = {day.strftime(spelling): (day + _LATER).strftime(spelling) for day in days for spelling in spellings}

    def later(found: re.Match[str]) -> str:
        if found[0] in dates:
            return dates[found[0]]
        seconds = int(found[0][:10])
        is_near = abs(seconds - start.timestamp()) < 86400
        return f"{seconds + int(_LATER.total_seconds())}{found[0][10:]}" if is_near else found[0]

    pattern = re.compile(
        rf"(?<![0-9])(?:{'|'.join(dates)}|(?<![A-Za-z.])[0-9]{{10}}(?:[0-9]{{3}}){{0,3}}(?![0-9A-Za-z]))"
    )
    twin[:] = json.loads(pattern.sub(later, json.dumps(twin)))


REWRITES: dict[str, Rewrite] = {
    "twins' lists shuffled": shuffle_lists,
    "ids named pk, references without a suffix": renaming("pk", "{}"),
    "ids named nr, references named x_ref": renaming("nr", "{}_ref"),
    "ids and references under meaningless names": renaming("zork", "blip{}"),
    "ids one apart": partial(renumber, lambda live, _: live + 1),
    "ids scattered": partial(renumber, lambda _, twin: 1000 + twin * 7919 % 8009),
    "objects keyed by id": keying(keep_id=True),
    "objects keyed by id, and no id inside": keying(keep_id=False),
    "twins recorded months later": months_later,
}


def _renumbered(new_id: NewId, live: str, twin: str) -> str:
    ours, theirs = _SMALL_NUMBER.split(live), _SMALL_NUMBER.split(twin)
    if len(ours) == len(theirs):
        for index in range(1, len(ours), 2):
            if ours[index] != theirs[index] and 0 < int(theirs[index]) - int(ours[index]) < 200:
                theirs[index] = str(new_id(int(ours[index]), int(theirs[index])))
    return "".join(theirs)


def _change_containers(entries: list[Json], change: Callable[[Json], Json]) -> None:
    def changed(value: Json) -> Json:
        if isinstance(value, dict):
            return change({key: changed(member) for key, member in value.items()})
        return change(list(map(changed, value))) if isinstance(value, list) else value

    for entry in entries:
        _set_body(entry, changed(_body(entry)))


def _body(entry: Json) -> Json:
    try:
        return json.loads(entry["response"]["content"].get("text") or "null")
    except ValueError:
        return None


def _set_body(entry: Json, value: Json) -> None:
    if value is not None:
        entry["response"]["content"]["text"] = json.dumps(value)
