"""What the page says before any script runs."""

import re
from datetime import datetime

import numpy as np
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import woodnote
from tests.reporting.surveys import birds_between, schedule
from tests.results.factory import SETTINGS, make_results, make_settings, recording, write_results
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.reporting import parts
from woodnote.stats import grids
from woodnote.stats.precision import Check, Precision
from woodnote.stats.survey import Survey


def texts(report, selector):
    page = BeautifulSoup(report.read_text(encoding="utf-8").partition("<script")[0], "html.parser")
    return [" ".join(element.get_text(" ").split()) for element in page.select(selector)]


def test_the_findings_are_those_of_the_data(tmp_path):
    def roadside(start):
        day = 5 <= start.hour < 9
        scores = {
            "birds": day * (np.arange(12) >= 6),
            "vehicle": day * (np.arange(12) < 6),
            "wind": start.hour == 14,
        }
        return {"scores": scores, "indices": {"ndsi_max": -0.5 if day or start.hour == 14 else 0.5}}

    recordings = [
        *schedule("oak", days=3, heard=birds_between(5, 9)),
        *schedule("road", days=3, heard=roadside),
    ]
    commonest, rhythm, sites, people, ndsi = texts(
        woodnote.report(write_results(tmp_path, recordings)), ".findings li"
    )
    assert commonest == "Birds sounded in 12% of the recorded time Next came vehicles (4%) and wind (2%)."
    assert rhythm == (
        "The dawn chorus began at about 05:00 "
        "Birds peaked from 05:00 to 09:00: 75% of the time then, against 0% from 09:00 to 05:00."
    )
    assert "most at oak From 8% of the time at road to 17% at oak" in sites
    assert "birds were heard less (0% against 100%)" in people
    assert re.search(r"reads 10% of the time.*in 80% of that time. The rest held wind or rain \(20%\)", ndsi)


@pytest.mark.parametrize(
    ("first_hour", "place", "words"),
    [
        (5, {"latitude": 31.49, "longitude": 110.36}, "The dawn chorus began about an hour before sunrise"),
        (21, {}, "Song begins at about 21:00. If that is not dawn, give the sites’ zone"),
    ],
)
def test_dawn_is_given_by_the_sun_and_never_claimed_at_night(tmp_path, first_hour, place, words):
    recordings = schedule("oak", heard=birds_between(first_hour, 11), **place)
    assert words in texts(woodnote.report(write_results(tmp_path, recordings)), ".findings li")[1]


def test_a_site_is_not_said_to_lead_when_another_ties_with_it(tmp_path):
    recordings = [
        rows
        for site, end_hour in (("ash", 9), ("elm", 9), ("oak", 6))
        for rows in schedule(site, days=3, hours=range(4, 10), heard=birds_between(5, end_hour))
    ]
    findings = " ".join(texts(woodnote.report(write_results(tmp_path, recordings)), ".findings a"))
    assert re.search("Birds sounded more at (ash|elm) than at oak", findings)


def test_the_real_day_leads_with_its_dawn_chorus(shared, tmp_path):
    woodnote.analyze(shared / "day" / "jura", tmp_path)
    headline = texts(tmp_path / "report.html", ".findings a")[1]
    assert re.fullmatch("The dawn chorus began at about (04:30|05:00|05:30)", headline)


def test_a_change_through_the_season_is_a_finding(tmp_path):
    def fading(start):
        return {"scores": {"birds": np.arange(12) < (9 if start.day < 16 else 3) + start.day % 2}}

    report = woodnote.report(write_results(tmp_path, schedule("oak", days=20, hours=[6], heard=fading)))
    assert "Birds sounded less at oak as time went on From 79%" in texts(report, ".findings li")[1]


def test_every_second_is_accounted_for(tmp_path, warned):
    table = tmp_path / "sites.csv"
    table.write_text("site,folder,start,end\noak,oak,2024-05-01,2024-05-31\n")
    original = recording("oak/a.wav")
    dead = {label: np.where(np.arange(12) < 3, 0, np.nan) for label in SETTINGS.labels}
    recordings = [
        original,
        recording("oak/a copy.wav", recording_id=original.file.recording_id),
        recording("oak/office.wav", start=datetime(2024, 4, 20), duration_s=30),
        recording("oak/dead.wav", start=datetime(2024, 5, 2), scores=dead, flags="dead microphone"),
        recording("elm/untimed.wav", start=None, duration_s=10),
        recording("oak/empty.wav", status="skipped"),
        recording("oak/blip.wav", start=datetime(2024, 5, 3), duration_s=0),
    ]
    report = woodnote.report(write_results(tmp_path / "results", recordings), sites=table)
    assert texts(report, "#account tbody tr") == [
        "Found 7 4 min",
        "In the summaries 3 85 s",
        "With no usable time, so not in time plots 1 10 s",
        "Left out",
        "Copies of other recordings 1 60 s",
        "Outside a deployment’s dates, or overlapping another file 1 30 s",
        "Flagged: digital silence or a dead microphone 1 45 s",
        "Too short to analyse, or never triggered 1 –",
        "Could not be read 1 –",
    ]
    troubled = texts(report, "#troubled tbody tr")
    assert len(troubled) == 5 and troubled[0] == "oak oak/empty.wav skipped It holds no audio"
    assert "'elm'" in warned[0]
    assert "/cards" not in report.read_text(encoding="utf-8").partition("<script")[0]


@pytest.mark.parametrize(
    ("every_min", "duration_s", "width"),
    [(15, 10, 15), (10, 60, 10), (30, 300, 30), (60, 3600, 10), (60, 1800, 10)],
)
def test_cells_are_as_wide_as_the_schedule(tmp_path, every_min, duration_s, width):
    recordings = schedule("oak", hours=range(4), every_min=every_min, duration_s=duration_s)
    survey = Survey.of(make_results(tmp_path, recordings))
    assert grids.widths(survey, grids.CELL_MINUTES, 1000).rows() == [("oak", width)]
    assert grids.widths(survey, grids.CELL_MINUTES, 2).rows() == [("oak", 120)]


def test_the_methods_and_checks_are_those_of_the_run(tmp_path, monkeypatch):
    protocol = make_settings(index_seconds=120, index_every=600, denoise=True)
    check = Check("birds", 0.7, 40, Precision(36, 40, 0, 0.9, 0.77, 0.96), 0.7, None, "Keep it.", ())
    monkeypatch.setattr(parts, "read_checks", lambda _: [check])
    report = woodnote.report(
        write_results(tmp_path, [recording(settings=protocol)], protocol), thresholds={"birds": 0.7}
    )
    assert texts(report, "#checks tbody tr") == ["Birds 0.7 0.5 90% (77% to 96%) 36 of 40 Keep it."]
    (methods,) = texts(report, "#methods-text")
    for words in (
        "birds 0.7, mammals 0.5",
        "120 s, one every 600 s, after spectral",
        "90% for birds",
        "Kasten EP",
    ):
        assert words in methods


def test_the_command_warns_of_a_wrong_clock(tmp_path):
    write_results(tmp_path, schedule("oak", heard=birds_between(21, 11), latitude=31.5, longitude=110.4))
    result = CliRunner().invoke(app, ["report", str(tmp_path)])
    assert result.exit_code == 0 and "report.html" in result.stdout
    assert texts(tmp_path / "report.html", ".warning")[1] == result.stderr.strip()
    assert "clock at oak looks wrong" in result.stderr


def test_later_reports_keep_the_weather_and_a_bad_table_loses_nothing(tmp_path, warned):
    folder = write_results(tmp_path / "results", schedule("oak", hours=[6, 7]))
    table = tmp_path / "station.csv"
    table.write_text("time (UTC),rain (mm)\n2024-05-06 07:00,1\n2024-05-06 08:00,0\n")
    woodnote.report(folder, weather=table, clock_offset="UTC")
    table.write_text("nonsense")
    with pytest.raises(WoodnoteError):
        woodnote.report(folder, weather=table)
    assert "station.csv" in texts(woodnote.report(folder, clock_offset="UTC"), "#weather")[0]
    assert not texts(woodnote.report(folder), "#weather")
    assert "leaves out the weather table" in warned[0]
