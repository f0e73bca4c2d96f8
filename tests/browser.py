"""A browser for the tests of pages. tests/conftest.py registers these fixtures.

It is Chromium, or with WOODNOTE_BROWSER=firefox the system's own Firefox, driven over WebDriver BiDi.
"""

import os
import shutil
from urllib.parse import urlsplit

import pytest

LAPTOP = {"width": 1366, "height": 768}
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


@pytest.fixture(scope="module")
def browser():
    """One browser a module: Playwright's event loop would break later tests that start their own."""
    name = os.environ.get("WOODNOTE_BROWSER", "chromium")
    executable = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if not executable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        channel = "moz-firefox" if name == "firefox" else None
        launched = getattr(playwright, name).launch(executable_path=executable, channel=channel)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """A function from a Path or a URL to a Playwright page.

    The test fails if the page logs an error, opens a dialog, or asks for anything but that one file or
    that one server; such a request is never sent. Console errors that hold a text of `expected_errors`
    are let through, for tests of failures. Pages are tabs of one browser profile.
    """
    context, problems = browser.new_context(viewport=LAPTOP), []

    def open_page(target, *, expected_errors=()):
        url = target if isinstance(target, str) else target.resolve().as_uri()
        home = urlsplit(url)

        def is_outside(requested):
            asked = urlsplit(requested)
            if asked.scheme in ("data", "blob"):
                return False
            return asked[:3] != home[:3] if home.scheme == "file" else asked[:2] != home[:2]

        def refuse(route):
            problems.append(f"outside request: {route.request.url}")
            route.abort()

        def on_console(message):
            if message.type == "error" and not any(text in message.text for text in expected_errors):
                problems.append(f"console: {message.text}")

        def on_dialog(dialog):
            problems.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        page = context.new_page()
        page.route(is_outside, refuse)
        page.on("console", on_console)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: problems.append(f"script: {error}"))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not problems, "\n".join(problems)
