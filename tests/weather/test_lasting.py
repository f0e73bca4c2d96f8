import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.results.factory import make_results, recording
from woodnote.results.reading import open_results
from woodnote.stats.summaries import summary


def results_of(folder, **scores):
    [windows] = {len(values) for values in scores.values()}
    return make_results(folder, [recording(duration_s=5 * windows, scores=scores)])


@pytest.mark.parametrize(
    ("rain", "threshold", "weather"),
    [
        ([0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0], 0.5, 0),
        ([1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0], 0.5, 0),
        ([0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0], 0.1, 0),
        ([0, 0, 0, 0, 0.9, 0.9, 0.9, 0.9, 0, 0, 0, 0], 0.5, 1),
        ([0.4, 0.4, 0.95] * 4, 0.5, 1),
        ([0.3] * 12, 0.3, 1),
        ([1, 1, 0] * 4, 0.9, 1),
        ([0.8] * 12, 0.9, 0),
        ([1] * 12, 1, 1),
        ([0.6], 0.5, 1),
    ],
)
def test_an_interval_is_weather_only_if_it_lasts(tmp_path, rain, threshold, weather):
    results = open_results(results_of(tmp_path, rain=rain).path, thresholds={"rain": threshold})
    assert results.indices["weather"].to_list() == [weather]
    assert (summary(results, "1h")["aci_without_weather"].item() is None) == bool(weather)


def test_weather_in_one_file_says_nothing_of_the_next(tmp_path):
    wet = recording("a", duration_s=60, scores={"wind": [1] * 12})
    dry = recording("b", duration_s=5, scores={"wind": [0.4]})
    assert make_results(tmp_path, [wet, dry]).indices["weather"].to_list() == [1, 0]


@settings(max_examples=12)
@given(st.lists(st.sampled_from([0, 0.25, 0.375, 0.5, 0.75, 1]), min_size=1, max_size=12))
def test_the_rule_equals_averaging_window_by_window(tmp_path_factory, wind):
    spans = [wind[max(i - 2, 0) : i + 3] for i in range(len(wind))]
    lasting = sum(sum(span) >= 0.5 * len(span) for span in spans)
    indices = results_of(tmp_path_factory.mktemp("results"), wind=wind).indices
    assert indices["weather"].to_list() == [lasting / len(wind) > 0.15]
