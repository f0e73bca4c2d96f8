"""Species that were imported from BirdNET, in the app."""

import pytest
from playwright.sync_api import expect

import woodnote
from tests.detections.surveys import BLACKBIRD, WREN, combined
from tests.reviewing.forest import ask, decide, open_client, own
from tests.reviewing.tabs import listen, log, opened, press, says
from woodnote.results.species import species_of


@pytest.fixture
def imported(results, tmp_path):
    """Only oak was searched. Its wren sings in two windows on end, and faintly later."""
    rows = [(10, WREN, 0.7), (15, WREN, 0.9), (40, WREN, 0.3), (30, BLACKBIRD, 0.8)]
    woodnote.import_files(combined(tmp_path / "b.csv", [("oak/a.wav", *row) for row in rows]), results.path)
    return woodnote.open_results(results.path)


def test_a_species_has_queues_and_a_threshold_over_the_recordings_that_were_searched(imported):
    client, wren = open_client(imported), WREN[0]
    assert [window["start_s"] for window in ask(client, "highest", wren)[:3]] == [15, 10, 40]
    for queue in ("time", "random"):
        assert [window["site"] for window in ask(client, queue, wren)] == ["oak"] * 12
    client.post("/api/threshold", json={"label": wren, "threshold": 0.6})
    assert species_of(imported)[wren].threshold == 0.6
    assert [window["start_s"] for window in ask(client, "events", wren)] == [15]
    assert client.get("/api/heatmap", params={"label": wren}).json()["cells"] == [[0, 5, 0.1667]]
    assert client.get("/api/check", params={"label": wren}).json()["overall"]["share"] == pytest.approx(1 / 6)
    window = ask(client, "time")[0]
    decide(client, window, {"eurasian wren": "absent"})
    assert own(client, window) == {wren: "absent"}


def test_the_page_shows_one_species_at_a_time_and_o_marks_none(imported, open_page, app):
    page = opened(open_page, app)
    page.select_option("#label", label="Eurasian Wren")
    expect(page.locator("#question")).to_contain_text("Do you hear Eurasian Wren")
    expect(page.locator("#labels .score").first).to_have_text("0.90")
    expect(page.locator("#labels")).not_to_contain_text("Blackbird")
    listen(page, "00:15")
    press(page, "Shift+P", "o")
    says(page, "labels absent")
    assert {row[2] for row in log(app)} == {WREN[0], *imported.labels}
