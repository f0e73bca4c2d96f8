import polars as pl
import pytest

from woodnote.reporting.studies import write_learning_curves, write_study
from woodnote.training.history import Epoch, Run


def run(seed, scores, test_score=None, network="resnet18", size=50):
    history = tuple(Epoch(epoch, 1.0, 1.0, score, test_score) for epoch, score in enumerate(scores, 1))
    return Run("study", network, size, seed, 11_173_831, 972_738_048, "CPU", history)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    runs = [
        run(0, [0.1, 0.5, 0.2, 0.2, 0.6, 0.2, 0.2, 0.2], 0.3),
        run(1, [0.3, 0.1, 0.2, 0.2, 0.2, 0.2, 0.2, 0.8], 0.5),
        run(0, [0.9] * 8, 0.7, size=100),
    ]
    write_study(runs, folder, metric="accuracy", notes=["<b>frog</b> is short."])
    return folder


def test_tables_are_means_over_seeds_of_the_best_score_so_far(folder):
    epochs = pl.read_csv(folder / "epochs.csv").filter(clips_per_class=50)
    assert epochs["epoch"].to_list() == [2, 4, 6, 8]
    assert epochs["score"].to_list() == pytest.approx([0.4, 0.4, 0.45, 0.7])
    assert epochs["gain"].to_list() == pytest.approx([None, 0, 0.05, 0.25])
    assert pl.read_csv(folder / "sizes.csv").rows() == [
        pytest.approx(("resnet18", 50, 2, 0.7, 0.02**0.5, 0.4, 0.02**0.5)),
        pytest.approx(("resnet18", 100, 1, 0.9, None, 0.7, None)),
    ]


def test_the_page_opens_offline_and_keeps_names_as_text(folder, open_page):
    page = open_page(folder / "compare.html")
    assert page.locator("#score td").all_inner_texts() == ["70.0 ± 14.1", "90.0"]
    assert page.locator("#costs td").all_inner_texts() == ["11.17", "0.97"]
    assert "<b>frog</b> is short." in page.inner_text("main")


def test_a_study_without_test_clips_says_so(tmp_path):
    write_study([run(0, [0.5])], tmp_path, metric="accuracy")
    assert "Not measured" in (tmp_path / "compare.html").read_text(encoding="utf-8")


def test_curves_without_held_out_clips_show_the_training_loss(tmp_path):
    write_learning_curves([Epoch(1, 0.7, None, None, None)], tmp_path, title="net", metric="accuracy")
    assert pl.read_csv(tmp_path / "curves.csv").rows() == [(1, 0.7, None, None)]
