import pytest

from woodnote.errors import WoodnoteError
from woodnote.results.thresholds import read_thresholds


def read(tmp_path, heading, cell):
    (tmp_path / "thresholds.csv").write_text(f"label;{heading}\nBirds;{cell}\n", encoding="utf-8")
    return read_thresholds(tmp_path / "thresholds.csv", ["birds"])


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("threshold", "0,6"), ("threshold", "60%"), ("threshold", "60,0 %"), ("Threshold (%)", "60")],
)
def test_spellings_of_one_threshold(tmp_path, heading, cell):
    assert read(tmp_path, heading, cell) == {"birds": 0.6}


def test_a_bare_60_is_not_taken_for_a_percentage(tmp_path):
    with pytest.raises(WoodnoteError, match="from 0 to 1"):
        read(tmp_path, "threshold", "60")
