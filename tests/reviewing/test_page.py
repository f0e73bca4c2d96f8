"""The page in Chromium. `open_page` also fails a test on console errors and outside requests."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import woodnote
from tests.results.factory import make_results
from tests.reviewing.forest import serving, with_audio
from woodnote.annotations.store import Store, standing

expect.set_options(timeout=20_000)


@pytest.fixture
def app(results):
    with serving(results.path) as running:
        yield running


def opened(open_page, app, **options):
    page = open_page(app.url, **options)
    expect(page.locator("#status")).to_contain_text("Listen, then press")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def stored(app):
    return {(d.start_s, d.label): d.state for d in standing(Store(app.labels).decisions())}


def test_fast_keys_label_each_window_in_turn_and_undo_takes_them_back(open_page, app):
    page = opened(open_page, app)
    press(page, "p", "a", "u", "ArrowDown", "p")
    expect(page.locator("#status")).to_contain_text("Saved: mammals present")
    answers = {(55, "birds"): "present", (50, "birds"): "absent"}
    assert stored(app) == answers | {(45, "birds"): "unknown", (40, "mammals"): "present"}
    press(page, "z", "z")
    expect(page.locator("#status")).to_contain_text("Undone: birds unknown")
    expect(page.locator("#where")).to_contain_text("05:00:45")
    assert stored(app) == answers
    press(page, "Shift+P", "o")
    expect(page.locator("#status")).to_contain_text("12 labels absent")
    assert (stored(app)[45, "birds"], stored(app)[45, "rain"]) == ("present", "absent")
    page.reload()
    expect(page.locator("#list .mark.present")).to_have_count(2)


def test_a_heatmap_cell_opens_its_hour_with_picture_and_sound(open_page, app):
    page = opened(open_page, app)
    width = page.locator("#heatmap").bounding_box()["width"]
    page.click("#heatmap", position={"x": 68 + (width - 68) * 7.5 / 24, "y": 25})
    expect(page.locator("#where")).to_have_text("pine · 2024-05-01 07:00:00")
    expect(page.locator("#list li")).to_have_count(12)
    expect(page.locator("#spectrogram")).to_have_js_property("naturalHeight", 256)
    expect(page.locator("#audio")).to_have_js_property("duration", 10)
    expect(page.locator("#playhead")).to_be_visible()
    page.select_option("#site", "oak")
    expect(page.locator("#empty")).to_contain_text("No window matches")
    page.click("#clear")
    expect(page.locator("#list li")).to_have_count(24)


def test_a_long_survey_has_its_days_across_and_a_date_chooses_its_day(open_page, tmp_path):
    rows = [
        with_audio(tmp_path / "cards", f"oak/{day}.wav", hour=24 * day, duration_s=5) for day in (0, 30, 39)
    ]
    with serving(make_results(tmp_path / "results", rows).path) as app:
        page = opened(open_page, app)
        width = page.locator("#heatmap").bounding_box()["width"]
        page.click("#heatmap", position={"x": 32 + (width - 32) * 30.5 / 40, "y": 5})
        expect(page.locator("#where")).to_have_text("oak · 2024-05-31 05:00:00")
        expect(page.locator("#list li")).to_have_count(1)


def test_a_year_between_seasons_does_not_squeeze_them_out_of_the_heatmap(open_page, tmp_path):
    rows = [with_audio(tmp_path / "cards", f"oak/{day}.wav", hour=24 * day, duration_s=5) for day in (0, 365)]
    with serving(make_results(tmp_path / "results", rows).path) as app:
        page = opened(open_page, app)
        expect(page.locator("#map-note")).to_contain_text("Long gaps are cut")
        page.click("#heatmap", position={"x": 20, "y": 15 + 3.5 * 22})
        expect(page.locator("#where")).to_have_text("oak · 2025-05-01 05:00:00")
        expect(page.locator("#list li")).to_have_count(1)


def test_names_with_html_stay_text_and_a_new_label_leads_to_more_like_it(open_page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    results = make_results(
        tmp_path / "results", [with_audio(tmp_path / "cards", f"{markup}/a.wav", hour=None)]
    )
    with serving(results.path, reviewer=markup) as app:
        page = opened(open_page, app)
        expect(page.locator("#where")).to_have_text(f"{markup} · no usable time")
        expect(page.locator("#map-note")).to_contain_text("no heatmap")
        press(page, "l")
        page.keyboard.type(markup)
        press(page, "Enter")
        expect(page.locator("#status")).to_contain_text(f"Saved: {markup} present")
        press(page, "m", "a")
        expect(page.locator("#status")).to_contain_text(f"Saved: {markup} absent")
        expect(page.locator("#list li")).to_have_count(11)
        page.click("#show-fit")
        expect(page.locator("#tally td")).to_have_text([markup, "1", "1", "0"])
        expect(page.locator("#commands")).to_contain_text(f"woodnote adapt {app.labels} --out")
        assert page.locator("img").count() == 1


def test_the_random_sample_leads_to_a_threshold_that_the_report_shows(open_page, tmp_path):
    scores = np.linspace(0.51, 0.99, 32)
    rows = with_audio(tmp_path / "cards", duration_s=160, scores={"birds": scores})
    results = make_results(tmp_path / "results", [rows])
    with serving(results.path) as app:
        page = opened(open_page, app)
        page.uncheck("#autoplay")
        page.click("[data-queue=random]")
        expect(page.locator("#advice")).to_contain_text("needs 30 more")
        expect(page.locator("#labels .score")).to_have_count(0)
        for line in page.locator("#list li").all_inner_texts():
            minutes, seconds = map(int, re.search(r"05:(\d\d):(\d\d)", line).groups())
            press(page, "p" if 60 * minutes + seconds >= 60 else "a")
        expect(page.locator("#precision")).to_contain_text("20 of 32 right")
        page.click("#apply")
        expect(page.locator("#precision")).to_contain_text("at 0.69: 100% (95% interval 84% to 100%")
        assert woodnote.open_results(results.path).thresholds["birds"] == 0.69
        report = open_page(f"{app.url}report")
        expect(report.locator("tr", has_text="0.69").first).to_contain_text("84%")


def test_the_page_says_when_audio_is_missing_and_never_calls_a_failure_saved(open_page, app, tmp_path):
    page = opened(open_page, app, expected_errors=["404", "400"])
    shutil.rmtree(tmp_path / "cards")
    press(page, "ArrowRight")
    expect(page.locator("#no-audio")).to_contain_text("Connect its drive")
    app.labels.mkdir()
    press(page, "p")
    expect(page.locator("#status")).to_contain_text("Not saved.")
    expect(page.locator("#list .mark.present")).to_have_count(0)
