import polars as pl
import pytest
import soundfile
from typer.testing import CliRunner

import woodnote
from tests.signals import noise
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.simulation import deployment


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(deployment, "DAYS", 1)
        ran = CliRunner().invoke(app, ["demo", "--out", str(out)], catch_exceptions=False)
        yield out, ran.output


def test_the_demo_says_that_it_is_simulated_and_ends_in_a_report(demo):
    out, output = demo
    assert "simulated" in output
    assert output.splitlines()[-1] == f"Report: {out / 'report.html'}"
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Simulated roadside" in page and "song began" in page and "the station measured" in page
    assert "The share of birds was lower for edge than for interior" in page
    results = woodnote.open_results(out)
    assert results.files.select("status", "problem", "counted").unique().rows() == [("ok", None, True)]
    assert results.sites["habitat"].sort().to_list() == ["edge"] * 3 + ["interior"] * 3


def test_a_second_demo_changes_nothing(demo):
    out, _ = demo
    before = woodnote.open_results(out).files
    assert woodnote.demo(out).files.equals(before)


@pytest.mark.parametrize(
    ("label", "hours", "other_hours"),
    [
        ("birds", (5, 8), (1, 4)),
        ("insects", (22, 23), (2, 4)),
        ("rain", (13, 17), (2, 8)),
    ],
)
def test_the_bundled_model_hears_what_was_simulated(demo, label, hours, other_hours):
    windows = woodnote.open_results(demo[0]).windows.filter(site="Simulated beech")

    def share(hours):
        return windows.filter(pl.col("time").dt.hour().is_between(*hours))[label].mean()

    assert share(hours) >= 0.5
    assert share(other_hours) <= 0.2


def test_traffic_is_heard_by_the_road(demo):
    shares = dict(woodnote.open_results(demo[0]).daily.select("site", "anthrophony_share").iter_rows())
    assert shares.pop("Simulated roadside") > 0.05 + max(shares.values())


def test_simulated_rows_never_join_real_results_or_other_files(tmp_path):
    soundfile.write(tmp_path / "real.wav", noise(2), 24_000)
    woodnote.analyze(tmp_path / "real.wav", tmp_path / "results", report=False)
    before = sorted(tmp_path.rglob("*"))
    for folder in (tmp_path, tmp_path / "results"):
        with pytest.raises(WoodnoteError, match="new or empty folder"):
            woodnote.demo(folder)
    assert sorted(tmp_path.rglob("*")) == before


def test_real_audio_never_joins_the_demos(demo, tmp_path):
    soundfile.write(tmp_path / "real.wav", noise(2), 24_000)
    with pytest.raises(WoodnoteError, match="simulated results"):
        woodnote.analyze(tmp_path, demo[0])
    both = woodnote.analyze([tmp_path, demo[0]], tmp_path / "results", report=False)
    assert both.files["file"].to_list() == ["real.wav"]
