"""Using the page as a listener does."""

from playwright.sync_api import expect

from woodnote.annotations.store import Store

expect.set_options(timeout=20_000)
# How Chromium logs a request that was refused or never answered.
FAILED_REQUEST = ["Failed to load resource"]


def opened(open_page, app, reviewer=None, expected_errors=("net::ERR_",)):
    """The server stops before the page closes, and may leave a last request unanswered."""
    page = open_page(app.url, expected_errors=expected_errors)
    expect(page.locator("#status")).to_contain_text("Listen, then press")
    page.locator("#audio").evaluate("audio => audio.defaultPlaybackRate = 4")
    if reviewer:
        with page.expect_response("**/api/window?*"):
            enter(page, "#reviewer", reviewer)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def enter(page, field, text):
    page.locator(field).select_text()
    page.keyboard.type(text)
    press(page, "Enter")


def listen(page, at):
    """Wait for the window of this time, and play it."""
    expect(page.locator("#where")).to_contain_text(at)
    expect(page.locator("#gain")).to_contain_text("Played at")
    if page.locator("#audio").evaluate("audio => audio.paused"):
        press(page, " ")
    expect(page.locator("#decide.heard")).to_be_visible()


def says(page, text):
    expect(page.locator("#status")).to_contain_text(text)


def marks(page):
    """The answers that the page shows as this reviewer's, in the open window."""
    return page.locator("#labels [aria-pressed=true]")


def log(app):
    return [(d.reviewer, d.start_s, d.label, d.state) for d in Store(app.labels).decisions()]
