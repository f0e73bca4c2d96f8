import numpy as np
import polars as pl
import pytest

import woodnote
from tests.results.factory import make_results, recording
from tests.stats.listeners import answer_sample
from woodnote.errors import WoodnoteError

SCORES = np.linspace(0.001, 0.999, 720)
# The classifier misses birds at the loud sites, and imagines them at the quiet one.
BIRDS_FROM = {"brook": 0.2, "falls": 0.2, "glade": 0.8}


@pytest.fixture
def results(tmp_path):
    sites = tmp_path / "sites.csv"
    sites.write_text("site,status\nbrook,loud\nfalls,loud\nglade,quiet\n")
    rows = [recording(f"{site}/a.wav", duration_s=3600, scores={"birds": SCORES}) for site in BIRDS_FROM]
    return make_results(tmp_path / "results", rows, sites=sites)


def shares(results, **options):
    path = results.path.parent / "shares.csv"
    return pl.read_csv(woodnote.export(results, "shares", path, label=["birds", "rain"], **options))


def test_without_answers_only_the_classifiers_shares_are_given(results):
    table = shares(results)
    assert table["site"].to_list() == [None, "brook", "falls", "glade"] * 2
    assert table["share"].to_list() == [0.5] * 4 + [0] * 4
    assert (
        table.select("corrected_share", "low", "high", "precision", "recall").null_count().row(0) == (8,) * 5
    )
    assert not list(results.path.parent.glob("*.sqlite"))


@pytest.mark.parametrize(
    ("by", "truths"),
    [("site", {"brook": 0.8, "falls": 0.8, "glade": 0.2}), ("Status", {"loud": 0.8, "quiet": 0.2})],
)
def test_each_place_is_corrected_by_its_own_answers(results, by, truths):
    answer_sample(results, "birds", 300, lambda window: window["birds_score"] > BIRDS_FROM[window["site"]])
    table = shares(results, by=by)
    birds = table.filter(label="birds").select(pl.first(), "low", "high", "heard")
    for level, low, high, _ in birds.iter_rows():
        assert low < truths.get(level, 0.6) < high < low + 0.2
    assert birds["heard"][0] == birds["heard"][1:].sum() == 300
    assert table.filter(label="rain")["corrected_share"].is_null().all()


def test_an_unknown_column_is_refused_with_the_choices(results):
    with pytest.raises(WoodnoteError, match="site, status"):
        shares(results, by="habitat")
