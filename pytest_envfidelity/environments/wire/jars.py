"""The cookies that a server has set, kept apart for each of a probe's clients."""

from __future__ import annotations

from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from urllib.request import Request

import httpx

from pytest_envfidelity.environments.wire.target import is_loopback


class Jars:
    def __init__(self, host: str) -> None:
        self._policy = _Policy(host)
        self._jars: dict[int, httpx.Cookies] = {}
        self.from_reset = httpx.Cookies(CookieJar(self._policy))
        """Every jar starts with these."""

    def of(self, number: int, *, is_anonymous: bool) -> httpx.Cookies:
        if number not in self._jars:
            self._jars[number] = cookies = httpx.Cookies(CookieJar(self._policy))
            for cookie in () if is_anonymous else self.from_reset.jar:
                cookies.jar.set_cookie(cookie)
        return self._jars[number]


class _Policy(DefaultCookiePolicy):
    """Like a browser, it counts loopback as secure, and takes `Domain=localhost` from `localhost`."""

    def __init__(self, host: str) -> None:
        super().__init__(secure_protocols=("https", "http") if is_loopback(host) else ("https",))
        self._host = host

    def set_ok_domain(self, cookie: Cookie, request: Request) -> bool:
        return self._is_the_host(cookie.domain) or super().set_ok_domain(cookie, request)

    def return_ok_domain(self, cookie: Cookie, request: Request) -> bool:
        return self._is_the_host(cookie.domain) or super().return_ok_domain(cookie, request)

    def _is_the_host(self, domain: str) -> bool:
        return domain.removeprefix(".") == self._host
