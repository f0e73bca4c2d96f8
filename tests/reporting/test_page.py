"""The report in Chromium. The fixture fails on any request or console error."""

import csv
import re
import struct
from datetime import datetime

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import woodnote
from tests.reporting.surveys import birds_between, habitats, schedule
from tests.results.factory import SETTINGS, make_settings, recording, write_results

HOSTILE = '=<img src=x onerror=alert(1)><b>R&D %{y} "林"'


def settled(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
    return page


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f"#choose-{name.replace('_', '-')}", value)
    settled(page)


def heatmap(page, figure):
    return page.evaluate(f"document.querySelector('#{figure} .plot').data.findLast((trace) => trace.z).z")


def saved(page, figure, form):
    with page.expect_download() as download:
        page.click(f"#{figure} [data-format={form}]")
    return download.value.path()


def saved_rows(page, figure):
    with saved(page, figure, "csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Oak misses its second day. The other site has a name that would run as HTML or as a formula."""

    def heard(start):
        scores = {
            "birds": 5 <= start.hour < 9,
            "rain": start.hour == 12,
            "speech": np.arange(12) < start.hour % 2,
        }
        return {"scores": scores, "indices": {"ndsi_max": -0.5 if start.hour == 12 else 0.5}}

    folder = tmp_path_factory.mktemp("survey")
    oak = [rows for rows in schedule("oak", days=4, heard=heard) if rows.file.start_clock.day != 7]
    broken = recording("elm/<script>alert(2)<\\script>.wav", status="skipped", start=datetime(2024, 5, 6))
    with (folder / "sites.csv").open("w", encoding="utf-8", newline="") as file:
        header = ("site", "folder", "latitude", "longitude", "<i>habitat")
        csv.writer(file).writerows(
            [header, ("oak", "oak", 46.6, 5.9, "<u>old"), (HOSTILE, "elm", 46.7, 6, "new")]
        )
    readings = (f"2024-05-06 {hour}:00,{2 * (hour == 13)},3" for hour in range(24))
    (folder / "weather.csv").write_text("\n".join(["time,rain (mm),wind (m/s)", *readings]))
    results = write_results(folder / "results", [*oak, *schedule("elm", heard=birds_between(6, 8)), broken])
    return woodnote.report(results, sites=folder / "sites.csv", weather=folder / "weather.csv")


def test_figures_show_and_save_the_right_numbers(open_page, report):
    page = settled(open_page(report))
    day = [0] * 5 + [100] * 4 + [0] * 15
    assert heatmap(page, "calendar") == [day, [None] * 24, day, day]
    assert "Sunrise" in page.inner_text("#calendar")
    assert page.locator("section:not(#comparisons) .nothing:visible").count() == 0

    assert "above 0 for 96%" in page.inner_text("#macro h3")
    page.check("#choose-dry")
    choose(page, week="2024-05-08")
    assert "above 0 for 100%" in page.inner_text("#macro h3")
    assert heatmap(page, "macro") == [[0.5] * 12 + [None] + [0.5] * 11] * 2
    birds = saved_rows(page, "micro")[0]
    assert (birds["label"], birds["windows"], birds["of_windows"]) == ("birds", "96", "576")

    picture = saved(page, "macro", "svg").read_text(encoding="utf-8")
    for words in (
        "NDSI (largest bin)",
        "oak · 8 May 2024 to 9 May 2024 · without wind or rain",
        "Time of day",
    ):
        assert words in picture
    with page.expect_download() as download:
        page.click("#index-table button")
    assert {line.split(":")[0] for line in download.value.path().read_text().splitlines()[1:]} == {
        "index",
        "dry",
    }
    assert struct.unpack(">I", saved(page, "calendar", "png").read_bytes()[16:20])[0] > 3000
    for figure in page.eval_on_selector_all(
        "figure:has(.save:visible)", "(all) => all.map((figure) => figure.id)"
    ):
        assert saved_rows(page, figure), figure
        # Chromium drops downloads that come faster than ten a second.
        page.wait_for_timeout(110)


def test_every_choice_draws_and_users_text_stays_text(open_page, report):
    page = settled(open_page(report))
    for measure in ("scenes", "group:geophony", "index:aci"):
        choose(page, measure=measure)
        assert page.locator("#daily-curve .scatterlayer .trace").count() > 0
    choose(page, site=HOSTILE, site_measure="index:h", ndsi="ndsi_sum", band="band_aci", weather="wind")
    assert page.inner_text("#calendar h3") == f"Acoustic complexity (ACI) at {HOSTILE}"
    assert HOSTILE in page.inner_text("#site-table")
    assert f"{HOSTILE[:27]}…" in page.locator("#map .textpoint").all_text_contents()
    assert "<i>habitat: new against <u>old" in page.inner_text("#contrast-means h3")
    assert page.locator("main :is(img, u, script), section:not(#disturbance) :is(b, i)").count() == 0
    assert saved_rows(page, "calendar")[0]["site"] == f"'{HOSTILE}"


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
DICHROMACIES = {
    "protanopia": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.052]],
    "deuteranopia": [[0.3673, 0.8606, -0.228], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
}


def test_colour_blind_readers_can_tell_the_false_colours_apart(open_page, report):
    page = settled(open_page(report))

    def least_difference():
        keys = page.eval_on_selector_all(
            "#false-colour .scatterpts", "(all) => all.map((key) => key.style.fill)"
        )
        linear = (np.array([re.findall(r"\d+", key) for key in keys], float) / 255) ** 2.2
        seen = [(linear @ np.transpose(eye)).clip(1e-9) ** (1 / 2.2) for eye in DICHROMACIES.values()]
        # Brightness shows the amount, so only hue can show the kind.
        return min(pdist(colours / colours.max(axis=1, keepdims=True)).min() for colours in seen)

    assert least_difference() > 0.8
    choose(page, band="rgb")
    assert least_difference() < 0.3


def test_a_phone_shows_years_together_and_long_names_apart(open_page, tmp_path):
    report = habitats(
        tmp_path,
        lambda spruce, start: {"birds": float(not (spruce and start.year == 2024))},
        firsts=lambda spruce: [datetime(2023, 5, 1), datetime(2024, 5, 1)],
        name="Long-term_plot_of_the_north_ridge_{}_beside_the_old_forest_road",
    )
    page = open_page(report)
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    settled(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(set(page.locator("#site-means .ytick text").all_text_contents())) == 8
    assert len(heatmap(page, "calendar")) == 4 + 1 + 4
    assert page.locator("#seasonal-curve .legendtext").all_text_contents() == ["2023", "2024"]
    means = {
        (row["period"], row["value"]): row["mean"]
        for row in saved_rows(page, "contrast-means")
        if not row["site"]
    }
    assert {key: round(float(mean), 3) for key, mean in means.items()} == {
        ("2023", "oak"): 1, ("2023", "spruce"): 1, ("2024", "oak"): 1, ("2024", "spruce"): 0
    }  # fmt: skip


def test_a_file_with_no_time_gets_its_own_timeline(open_page, tmp_path):
    rows = recording("oak/a.wav", start=None, duration_s=12, scores={"birds": [1, 0, 1]})
    page = settled(open_page(woodnote.report(write_results(tmp_path, [rows]))))
    assert heatmap(page, "timeline")[0] == [100, 0, 100]
    assert page.locator("#calendar").count() == 0
    assert "No recording has a usable time" in page.inner_text("#overview")


def test_a_model_with_other_labels_a_wild_date_and_an_untimed_site(open_page, tmp_path):
    own = make_settings(["gibbon <b>", "gunshot"])
    recordings = [
        *schedule("oak", days=2, hours=[6, 7], settings=own, scores={"gibbon <b>": 1}),
        recording("oak/wild.wav", start=datetime(2014, 1, 1), settings=own),
        recording("elm/untimed.wav", start=None, settings=own),
    ]
    page = settled(open_page(woodnote.report(write_results(tmp_path, recordings, own))))
    assert page.inner_text("#calendar h3") == "Gibbon <b> at oak"
    assert len(heatmap(page, "calendar")) == 1 + 1 + 2
    assert "cannot check NDSI" in page.inner_text("#ndsi")
    assert not page.is_visible("#choose-dry")
    choose(page, site="elm")
    assert "no usable time" in page.inner_text("#calendar")


@pytest.mark.parametrize(
    "rows",
    [
        recording(status="skipped"),
        recording(scores=dict.fromkeys(SETTINGS.labels, np.nan), flags="digital silence"),
    ],
    ids=["unreadable", "silent"],
)
def test_a_run_with_no_usable_audio_says_why(open_page, tmp_path, rows):
    page = settled(open_page(woodnote.report(write_results(tmp_path, [rows]))))
    assert page.inner_text("h1") == "No audio to summarise"
    assert (rows.file.flags or "holds no audio") in page.inner_text("#troubled").lower()
