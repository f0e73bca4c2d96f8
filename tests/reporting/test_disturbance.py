import re

import woodnote
from tests.exports.test_events import SETTINGS, answer, saw
from tests.results.factory import make_results, make_settings, recording
from woodnote.stats.disturbance import ALL_DAY, Count, disturbance
from woodnote.stats.survey import Survey


def patrolled(folder):
    rows = [
        saw("oak/a.wav", [0.9, 0, 0.8, 0, 0.7, 0.6] + [0] * 5 + [0.9], 3540),
        saw("oak/b.wav", [0.9, 0, 0.6] + [0] * 9, 3600),
        saw("<i>pine/a.wav", [0.9, 0, 0, 0, 0, 0], None),
    ]
    results = make_results(folder / "results", rows, SETTINGS)
    for start_s, state in [(0, "present"), (10, "unknown"), (20, "absent")]:
        answer(results, "oak/a.wav", start_s, state)
    answer(results, "oak/b.wav", 30, "present", label="gunshot")
    return results


def test_events_are_counted_once_in_the_hour_of_their_start_beside_the_effort(tmp_path):
    found = disturbance(Survey.of(patrolled(tmp_path)))
    gunshots, chainsaws, voices = found.sounds
    assert {cell: count for cell, count in chainsaws.counts.items() if cell[0] and cell[1] != ALL_DAY} == {
        ("oak", 5): Count(1, 2, 18_000),
        ("oak", 6): Count(0, 1, 6000),
        ("<i>pine", None): Count(0, 1, 12_000),
    }
    assert chainsaws.counts[None, ALL_DAY] == Count(1, 4, 12_000)
    assert (chainsaws.undecided, chainsaws.set_aside, voices.counts) == (1, 1, {})
    assert gunshots.counts["oak", 6] == Count(1, 0, None)
    assert found.unscored == ["gunshots", "dogs", "vehicles"]
    assert found.recorded_s[None, ALL_DAY] == 150


def test_a_model_that_knows_none_of_the_sounds_has_no_section(tmp_path):
    settings = make_settings(labels=["birds"])
    results = make_results(tmp_path / "results", [recording(settings=settings)], settings)
    assert disturbance(Survey.of(results)) is None


def test_the_section_tells_confirmed_from_unchecked_and_unheard_from_absent(tmp_path):
    page = woodnote.report(patrolled(tmp_path)).read_text(encoding="utf-8")
    section = page[page.index('<section id="disturbance">') :].partition("</section>")[0]
    text = " ".join(re.sub("<[^>]*>", " ", section).split())
    assert "Site Audio Gunshots Chainsaws Voices" in text
    assert "&lt;i&gt;pine 30 s – 1 unchecked 0 oak 2 min 1 confirmed 1 confirmed 3 unchecked 0" in text
    assert "does not listen for gunshots, dogs or vehicles" in text
    assert "highest window: 1 event of chainsaws." in text
    assert "Latest confirmed: 1 May 2024 at 05:59, oak." in text
