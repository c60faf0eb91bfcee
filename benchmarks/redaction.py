"""How the redactor's time grows with awkward bodies, and with the number of secrets.

python benchmarks/redaction.py
"""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.redaction.redactor import Redactor

SMALL, FACTOR = 5000, 4
REPEATED = (
    *("a", "a1", "/", "/reset/", "\\", '"', '{"', '[{"a":', "<", "<a ", '<a b="', "<password>", "<password><![CDATA["),
    *("%25", "=%41+", "&amp;", "password=", "password: ", "token='", "token=[", "a=b&", "://a:", "a@", "eyJ", "sk-"),
    *("Bearer ", "-----BEGIN PRIVATE KEY-----", 'form-data; name="password"\n\n', "1 ", "curl -u ", "…", "$6$"),
)


def tokens(count: int) -> str:
    digests = (hashlib.sha256(str(number).encode()).hexdigest() for number in range(count))
    return json.dumps([{"token": each, "link": f"/files/{each}"} for each in digests])


def seconds(text: str) -> float:
    started, redactor, answer = time.process_time(), Redactor(redact=["email", "card"]), Answer(200, Body(text))
    redactor.give("open sesame")
    redactor.learn(Call("GET", "/"), answer)
    redactor.answer(answer)
    return time.process_time() - started


def main() -> None:
    cases: dict[str, Callable[[int], str]] = {repr(piece): piece.__mul__ for piece in REPEATED} | {"tokens": tokens}
    for name, make in cases.items():
        small, large = seconds(make(SMALL)), seconds(make(SMALL * FACTOR))
        print(f"{name:36} {large:6.2f} s, {large / small:4.1f} times as long for {FACTOR} times the size", flush=True)


if __name__ == "__main__":
    main()
