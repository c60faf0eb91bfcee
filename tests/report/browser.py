"""A real Chromium, wherever it is on PATH."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")


@contextmanager
def offline_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--disable-{name}" for name in _QUIET])
        yield browser.new_context(offline=True, viewport={"width": 1360, "height": 900})
        browser.close()
