import json
import typing

import pytest

import pytest_envfidelity
from pytest_envfidelity import Answer, InputError, check
from pytest_envfidelity.cli.main import COMMANDS, main
from pytest_envfidelity.options import OPTIONS
from pytest_envfidelity.run.api import Keywords, run_all
from pytest_envfidelity.run.description import repeat_arguments
from pytest_envfidelity.run.settings import Settings
from tests.support import har_entry, read_json, write_har


def test_pytest_the_command_and_the_api_give_the_same_report(pytester, samples, capsys):
    pytester.makeini("[pytest]")
    probes = [samples / "probe-har.json", samples / "probe-browser.json"]
    options = {"evidence": samples / "capture.json", "manifest": samples / "manifest.json"}
    arguments = [*(f"--probe={path}" for path in probes), *(f"--env-{name}={path}" for name, path in options.items())]
    pytester.runpytest(*arguments, "--env-report=r.json")
    capsys.readouterr()
    assert main(["compare", *arguments, "--json"]) == 1
    found = check(probes, **options)
    assert json.loads(capsys.readouterr().out) == found.report == read_json(pytester.path / "r.json")
    assert (found.agreement, found.passed, len(found.steps)) == (0.733, False, 20)


def test_the_command_explains_failures_and_follows_the_gate(samples, capsys):
    arguments = ["--env-evidence", str(samples / "capture.har"), "--probe", str(samples / "probe-har.har")]
    assert main(["compare", *arguments, "--env-fail-under", "0.6"]) == 0
    output = capsys.readouterr().out
    assert "application: 409" in output
    assert "\n  envfidelity compare --probe=" in output
    assert output.endswith("meets --env-fail-under=0.6: exit status 0\n")


def test_an_environment_sees_neither_answers_nor_credentials(tmp_path):
    class Spy:
        def reset(self, probe):
            self.seen = [probe]

        def answer(self, call):
            self.seen.append(call)
            return Answer.json(200, {"word": "guess"})

    headers = {"Authorization": "Bearer opensesame", "Accept": "text/plain"}
    probe = write_har(tmp_path / "p.har", [har_entry("GET /a?b=c", {"word": "solution"}, headers=headers)])
    spy = Spy()
    (difference,) = check(probe, spy).differences
    assert (difference.pointer, difference.live, difference.env) == ("/word", '"solution"', '"guess"')
    name, call = spy.seen
    assert (name, call.target, call.headers) == ("p.har", "/a?b=c", (("Accept", "text/plain"),))


def test_bad_input(tmp_path, capsys):
    with pytest.raises(InputError, match="no such file"):
        check(tmp_path / "gone.har", evidence=tmp_path / "gone.har")
    with pytest.raises(TypeError, match="evidense"):
        check("p.har", evidense="c.har")
    assert main(["compare", "--probe", str(tmp_path / "gone.har")]) == 4
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_an_unknown_option(command, capsys):
    for argument, status in (("--help", 0), ("--nonsense", 4)):
        with pytest.raises(SystemExit) as stopped:
            main([command, argument])
        assert stopped.value.code == status
    assert f"envfidelity {command}" in capsys.readouterr().out


def test_every_option_is_a_setting_and_a_keyword():
    assert set(OPTIONS) == set(Settings._fields) == {"probes", *typing.get_type_hints(Keywords)}


def test_the_public_names_exist():
    for name in pytest_envfidelity.__all__:
        assert getattr(pytest_envfidelity, name).__name__ == name
        assert name in dir(pytest_envfidelity)


@pytest.mark.parametrize("password", ["open/sesame", "12/sesame", "open#sesame", "open?sesame", "open sesame"])
def test_the_rerun_command_holds_no_part_of_a_password_that_is_not_quoted(password):
    """SQLAlchemy takes each of these for the password."""
    (argument,) = repeat_arguments(Settings(db=f"postgresql://ann:{password}@db.test/shop"))
    assert argument.startswith("--env-db=postgresql://")
    assert not any(part in argument for part in ("open", "12", "sesame"))


def test_the_rerun_command_holds_no_credentials():
    settings = Settings(
        http="http://ann:opensesame@app.test/v1",
        send_header=("Authorization: opensesame",),
        reset="curl -u ann:opensesame app.test/reset",
        db="postgresql://ann:opensesame@db.test/shop?password=opensesame",
    )
    assert "opensesame" not in " ".join(repeat_arguments(settings))


def test_the_rerun_command_still_logs_in():
    settings = Settings(
        send_header=("Authorization: Bearer ${TOKEN}", "X-Api-Key: sesame"), secret=("password=sesame",)
    )
    assert set(repeat_arguments(settings)) == {
        "--env-send-header=Authorization: Bearer ${TOKEN}",
        "--env-send-header=X-Api-Key:${X_API_KEY}",
        "--env-secret=password=${PASSWORD}",
    }


def test_a_broken_environment_is_told_once_for_each_probe(samples):
    class Broken:
        def reset(self, probe):
            raise OSError("down")

        def answer(self, call): ...

    told = []
    settings = Settings(probes=(samples / "probe-har.json", samples / "probe-browser.json"))
    conclusion, _ = run_all(settings, Broken(), on_failure=lambda status, *_: told.append(status))
    assert told == ["error", "error"]
    assert conclusion.report["summary"]["errors"] > 2


def test_an_environment_that_changes_a_request_changes_no_other_and_no_recorded_answer(tmp_path):
    class Stamping:
        def reset(self, probe):
            pass

        def answer(self, call):
            note = call.body.value
            note["title"] += "!"
            return Answer.json(200, note)

    echo = har_entry("PUT /notes/first", {"title": "a"}, sent={"title": "a"})
    found = check(write_har(tmp_path / "p.har", [echo, echo]), environment=Stamping())
    assert [(each.live, each.env) for each in found.differences] == [('"a"', '"a!"')] * 2
