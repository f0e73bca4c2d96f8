"""The page when the server, the audio or the labels file is not as it was."""

import shutil
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.results.factory import make_results
from tests.reviewing.forest import ask, client_of, decide, serving, with_audio
from tests.reviewing.tabs import FAILED_REQUEST, enter, listen, log, marks, opened, press, says
from woodnote.annotations.store import Store


@pytest.fixture
def slow_saves(monkeypatch):
    """Answers are written, but the reply waits until this event is set."""
    released, add = threading.Event(), Store.add

    def slow_add(*arguments):
        ids = add(*arguments)
        released.wait(30)
        return ids

    monkeypatch.setattr(Store, "add", slow_add)
    yield released
    released.set()


def test_no_key_or_click_answers_a_window_that_was_not_heard(open_page, app, slow_saves):
    page = opened(open_page, app)
    page.uncheck("#autoplay")
    listen(page, "00:55")
    press(page, "p", "p", "p", "a")
    says(page, "Saving…")
    slow_saves.set()
    expect(page.locator("#where")).to_contain_text("00:50")
    press(page, "a")
    expect(page.locator("#too-early")).to_contain_text("Listen to this window first")
    listen(page, "00:50")
    page.get_by_label("rain absent").dblclick()
    page.dblclick("[data-action=absent]")
    listen(page, "00:45")
    assert [row[1:] for row in log(app)] == [
        (55, "birds", "present"),
        (50, "rain", "absent"),
        (50, "birds", "absent"),
    ]


def test_a_stopped_server_brings_no_claim_and_the_page_goes_on_after_a_restart(open_page, results):
    with serving(results.path) as app:
        page = opened(open_page, app, expected_errors=FAILED_REQUEST)
        listen(page, "00:55")
        press(page, "Shift+P")
        expect(marks(page)).to_have_count(1)
    press(page, "a")
    says(page, "Could not confirm")
    expect(marks(page)).to_have_count(0)
    page.click("[data-queue=random]")
    expect(page.locator("#decide")).to_be_hidden()
    expect(page.locator("#status")).to_have_text(
        "Woodnote does not answer. Start woodnote review again, and this page goes on."
    )
    expect(page.locator("#empty")).to_be_empty()
    page.click("[data-queue=highest]")
    with serving(results.path, port=urlsplit(app.url).port):
        says(page, "Woodnote answers again")
        expect(marks(page)).to_have_attribute("aria-label", "birds present")
        press(page, "z")
        says(page, "Undone: birds present")
    assert log(app) == []


def test_an_answer_whose_reply_is_lost_is_never_called_unsaved(open_page, app, monkeypatch):
    page = opened(open_page, app, expected_errors=FAILED_REQUEST)
    listen(page, "00:55")
    add = Store.add
    monkeypatch.setattr(Store, "add", lambda *arguments: add(*arguments) and 1 / 0)
    press(page, "p")
    says(page, "Could not confirm that this was saved: birds present")
    assert log(app) == [("tester", 55, "birds", "present")]


def test_an_old_tab_cannot_change_another_survey_on_its_port(open_page, results, tmp_path):
    with serving(results.path) as app:
        page = opened(open_page, app, expected_errors=FAILED_REQUEST)
        listen(page, "00:55")
        press(page, "Shift+P")
        expect(marks(page)).to_have_count(1)
    other = make_results(tmp_path / "far" / "results", [with_audio(tmp_path / "far" / "cards", "elm/a.wav")])
    with serving(other.path, port=urlsplit(app.url).port) as now, client_of(now) as client:
        decide(client, ask(client, "time")[0], {"birds": "absent"})
        press(page, "z")
        says(page, "Not undone")
        says(page, "This page is of another review")
        assert client.get(page.get_attribute("#report", "href")).status_code == 409
        assert (len(log(app)), len(log(now))) == (1, 1)


def test_each_problem_is_shown_until_its_cause_is_mended(open_page, app, tmp_path):
    page = opened(open_page, app, expected_errors=FAILED_REQUEST)
    listen(page, "00:55")
    shutil.move(tmp_path / "cards", tmp_path / "away")
    press(page, "ArrowRight")
    expect(page.locator("#no-audio")).to_contain_text("Connect its drive")
    press(page, "p")
    expect(page.locator("#too-early")).to_contain_text("can only be unknown")
    press(page, "Shift+U")
    expect(marks(page)).to_have_count(1)
    shutil.move(tmp_path / "away", tmp_path / "cards")
    expect(page.locator("#no-audio")).to_be_hidden()

    listen(page, "00:50")
    app.labels.rename(tmp_path / "moved.sqlite")
    press(page, "p")
    says(page, "Not saved")
    says(page, app.labels.name)
    assert not app.labels.exists()
    (tmp_path / "moved.sqlite").rename(app.labels)

    enter(page, "#min_score", "2")
    says(page, "Scores run from 0 to 1")
    expect(page.locator("#empty")).to_be_empty()
    page.click("#clear")
    expect(page.locator("#list li")).to_have_count(24)
    expect(page.locator("#status")).to_have_text("")
    assert log(app) == [("tester", 50, "birds", "unknown")]
