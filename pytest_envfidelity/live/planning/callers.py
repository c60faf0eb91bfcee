"""Which steps of a plan are one client's, and so share their cookies."""

from __future__ import annotations

from pytest_envfidelity.credentials.kinds import is_csrf
from pytest_envfidelity.live.planning.step import PlanStep
from pytest_envfidelity.live.planning.template import Template
from pytest_envfidelity.redaction.names import is_credential_header


class Callers:
    """Give it the steps in their order."""

    def __init__(self) -> None:
        self._named: dict[str, int] = {}
        self._logins: list[dict[str, Template]] = [{}]
        """For each jar, the credential headers that its client brought along."""
        self._savers: dict[str, int] = {}
        self._latest = 0

    def jar_of(self, step: PlanStep, caller: str | None) -> int:
        headers = {name.fill({}).lower(): value for name, value in step.headers}
        login = {name: value for name, value in headers.items() if _is_login(name)}
        savers = [self._savers[slot.name] for each in login.values() for slot in each.slots if slot.name in step.needs]
        if caller:
            if caller not in self._named:
                self._named[caller] = self._new()
            jar = self._named[caller]
        else:
            jar = self._latest = savers[0] if savers else self._holder_of(login)
        self._savers |= {name: jar for name, _ in step.save}
        return jar

    def _holder_of(self, login: dict[str, Template]) -> int:
        """Only another value in the same header shows another client: a session may follow a Basic login."""
        unnamed = (jar for jar in (self._latest, *range(len(self._logins))) if jar not in self._named.values())
        fitting = (
            jar for jar in unnamed if all(self._logins[jar].get(name, login[name]) == login[name] for name in login)
        )
        jar = next(fitting, None)
        jar = self._new() if jar is None else jar
        self._logins[jar] |= login
        return jar

    def _new(self) -> int:
        self._logins.append({})
        return len(self._logins) - 1


def _is_login(header: str) -> bool:
    return is_credential_header(header) and not is_csrf(header) and header != "cookie"
