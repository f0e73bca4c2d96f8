from bs4 import BeautifulSoup

from tests.detections.surveys import BLACKBIRD, WREN, combined, survey
from tests.results.factory import make_results, recording
from woodnote import import_files, open_results, wording
from woodnote.reporting.pages import environment
from woodnote.reporting.species import species_section


def tables(results):
    """The cells of each table's rows, with None for what was not searched."""
    section = species_section(open_results(results))
    page = environment.get_template("report/species.html").render(species=section, wording=wording)
    return {
        card["id"]: [
            [None if "unsearched" in cell.get("class", ()) else cell.text for cell in row.select("th, td")]
            for row in card.select("tbody tr")
        ]
        for card in BeautifulSoup(page, "html.parser").select(".card")
    }


def test_rates_are_of_the_searched_windows_and_names_stay_text(tmp_path):
    results = survey(tmp_path)
    assert species_section(results) is None
    odd = (WREN[0], "<b>Wren</b>")
    rows = [
        ("oak/day1.wav", 0, BLACKBIRD, 0.9),
        ("oak/day1.wav", 30, BLACKBIRD, 0.9),
        ("oak/day3.wav", 0, odd, 0.6),
    ]
    import_files(combined(tmp_path / "all.csv", rows), results)
    found, blackbird = tables(results), "Eurasian Blackbird Turdus merula"
    assert found["species-list"][0] == [blackbird, "0.5", "2", "0", "1", "1 May 2024"]
    assert found["species-sites"] == [[blackbird, "83", None], [f"<b>Wren</b> {WREN[0]}", "42", None]]
    assert found["species-hours"][0][5:8] == [None, "83", None]
    assert found["species-dates"][0] == [blackbird, "167", ""]


def test_recordings_without_times_get_only_the_list_by_site(tmp_path):
    results = make_results(tmp_path / "results", [recording("oak/a.wav", start=None)])
    import_files(combined(tmp_path / "all.csv", [("oak/a.wav", 0, WREN, 0.9)]), results)
    assert list(tables(results)) == ["species-list", "species-sites"]
