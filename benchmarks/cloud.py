"""Cassettes of real cloud services against the fakes that people use for them.

    python benchmarks/cloud.py CASSETTES BIN [--only TEXT] [--show]

CASSETTES has a folder for each service, and an index.json with the expected verdicts against moto. BIN is the bin
folder of a virtual environment with moto[server], gcp-storage-emulator and localstripe. Each fake is started on
loopback, and given the data that a cassette starts from. No option is set but those in FAKES.

    verdicts   steps that agree or differ as the index says
    pointers   of the differences that the index lists, those reported at that place
    unlisted   reported differences that the index does not list; --show prints them, to be read
"""

import argparse
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx

from pytest_envfidelity import check
from pytest_envfidelity.recording.cassettes.document import parse_yaml
from pytest_envfidelity.recording.read import read_recording

STRIPE_KEY = "Bearer sk_test_12345"
# Its own command listens on every interface, and keeps its state in a file.
LOCALSTRIPE = (
    "import localstripe.server as s; type(s.store).dump_to_disk = lambda _: None; "
    "s.web.run_app(s.app, host='127.0.0.1', port={port})"
)
QUIET = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true"}
TABLE_MEMBERS = ("TableName", "KeySchema", "AttributeDefinitions", "GlobalSecondaryIndexes", "LocalSecondaryIndexes")
INDEX_MEMBERS = ("IndexName", "KeySchema", "Projection")


def signed(service, region):
    scope = f"dummy/20260101/{region}/{service}/aws4_request"
    return {"Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"}


def prepare_moto(client, path):
    if not path.name.startswith("2-"):  # those go on from the cassette before them
        client.post("/moto-api/reset")
    if path.name.startswith("vhost-"):
        where = (
            "<CreateBucketConfiguration><LocationConstraint>us-west-1</LocationConstraint></CreateBucketConfiguration>"
        )
        client.put("/go-cloud-testing", content=where, headers=signed("s3", "us-west-1"))
    elif path.parent.name == "route53":
        zone = "<Name>zone-one.test.</Name><CallerReference>1f0c7a52-93be-4d68-a1c4-7e25b9d03f86</CallerReference>"
        zone = f"<CreateHostedZoneRequest>{zone}</CreateHostedZoneRequest>"
        client.post("/2013-04-01/hostedzone", content=zone, headers=signed("route53", "us-east-1"))
    elif path.parent.name == "dynamodb":
        described = read_recording(path).exchanges[0].answer.body.value["Table"]
        table = {name: described[name] for name in TABLE_MEMBERS if name in described}
        capacity = {"ProvisionedThroughput": {"ReadCapacityUnits": 5, "WriteCapacityUnits": 5}}
        for kind in table.keys() & TABLE_MEMBERS[3:]:
            more = capacity if kind.startswith("Global") else {}
            table[kind] = [{name: index[name] for name in INDEX_MEMBERS} | more for index in table[kind]]
        headers = {"X-Amz-Target": "DynamoDB_20120810.CreateTable", "Content-Type": "application/x-amz-json-1.0"}
        client.post("/", json=table | capacity, headers=headers | signed("dynamodb", "us-east-2"))


def prepare_gcs(client, path):
    client.get("/wipe")
    client.post("/storage/v1/b", json={"name": "gcsfs-testing"})


def prepare_stripe(client, path):
    client.delete("/_config/data")
    plan = {
        "id": "small-monthly",
        "nickname": "Small Monthly",
        "amount": 2500,
        "currency": "usd",
        "interval": "month",
        "product[name]": "Small",
    }
    client.post("/v1/plans", data=plan, headers={"Authorization": STRIPE_KEY})


FAKES = {
    "moto": (
        ["moto_server", "-H", "127.0.0.1", "-p", "{port}"],
        ("s3", "iam", "sqs", "ec2", "route53", "dynamodb", "ssm"),
        prepare_moto,
        {},
    ),
    "gcs": (
        ["gcp-storage-emulator", "start", "-H", "127.0.0.1", "--port", "{port}", "-M"],
        ("gcs",),
        prepare_gcs,
        {"secret": ["client_secret=dummy", "refresh_token=dummy"]},
    ),
    "stripe": (
        ["python", "-c", LOCALSTRIPE],
        ("stripe",),
        prepare_stripe,
        {"send_header": [f"Authorization: {STRIPE_KEY}"]},
    ),
}


@contextmanager
def started(programs, command, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [programs / command[0], *(word.replace("{port}", str(port)) for word in command[1:])]
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, cwd=folder, env=os.environ | QUIET, **output) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def repaired(path, folder):
    """One recorder put placeholders in place of every 1 and every x."""
    if b"<VENDOR_ID>" not in path.read_bytes():
        return path
    text = json.dumps(parse_yaml(path.read_bytes(), path), default=bytes.decode)
    copy = folder / f"{path.stem}.json"
    copy.write_text(text.replace("<VENDOR_ID>", "1").replace("<VENDOR_AUTH_CODE>", "x"))
    return copy


def place(pointer):
    """The index writes no positions in lists."""
    return re.sub(r"/\d+(?=/|$)", "", pointer)


def score(steps, listed, counts):
    """Gives the lines about what is not as the index says."""
    expected = {each["step"]: each["differences"] for each in listed.get("different", ())}
    for number, step in enumerate(steps, 1):
        wanted = {
            "status" if text.startswith("status") else text.split()[1].rstrip(":") for text in expected.get(number, ())
        }
        found = [("status" if each.category == "status" else place(each.pointer), each) for each in step.differences]
        counts["steps"] += 1
        counts["agree"] += not (found or step.error)
        counts["verdicts"] += bool(found or step.error) == bool(wanted)
        counts["listed"] += len(wanted)
        counts["pointers"] += len(wanted & {at for at, _ in found})
        yield from (f"{number} MISSED {at}" for at in sorted(wanted - {at for at, _ in found}))
        if step.error:
            yield f"{number} ERROR {step.error}"
        for at, each in found:
            if at not in wanted:
                counts["unlisted"] += 1
                yield f"{number} {each.category} {each.header or each.pointer}: {each.live} | {each.env}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cassettes", type=Path)
    parser.add_argument("programs", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    index = json.loads((arguments.cassettes / "index.json").read_text())["files"]
    for name, (command, services, prepare, options) in FAKES.items():
        files = [
            each for each in index if each["file"].startswith(services) and re.search(arguments.only, each["file"])
        ]
        if not files:
            continue
        counts = Counter()
        with (
            tempfile.TemporaryDirectory() as folder,
            started(arguments.programs.absolute(), command, folder) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
        ):
            client.event_hooks["response"] = [httpx.Response.raise_for_status]
            for each in files:
                path = repaired(arguments.cassettes / each["file"], Path(folder))
                prepare(client, path)
                result = check(path, http=url, reset="none", **options)
                for line in score(result.steps, each.get("moto", {}), counts):
                    if arguments.show:
                        print(each["file"], line)
        print(f"{name}: {counts['agree']} of {counts['steps']} steps agree; unlisted {counts['unlisted']}")
        if counts["listed"]:
            print("  verdicts {verdicts} of {steps}, pointers {pointers} of {listed}".format_map(counts))


if __name__ == "__main__":
    main()
