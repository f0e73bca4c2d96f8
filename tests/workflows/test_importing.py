import csv
import random
import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
import soundfile

import woodnote
from tests.results.factory import SETTINGS, make_results, recording
from tests.signals import woodland
from tests.stats.listeners import listen, read_checks, sample_of, save
from woodnote import import_files
from woodnote.annotations.store import Store
from woodnote.errors import WoodnoteError
from woodnote.results.labels_file import find_store

SCORES = np.linspace(0.001, 0.999, 240)


def cards(tmp_path):
    """Two cards whose files have one name."""
    return [
        recording("a.wav", duration_s=1200, scores={"birds": SCORES}, input_folder=str(tmp_path / card))
        for card in ("one", "two")
    ]


@pytest.fixture
def results(tmp_path):
    return make_results(tmp_path / "survey" / "results", cards(tmp_path))


def export(results, path, limit=60, **options):
    woodnote.export(results, "sample", path, label="birds", limit=limit, **options)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def is_bird(row):
    return row["input_folder"].endswith("one") and float(row["start_s"]) > 300


def filled(rows, yes="present", no="absent"):
    return [row | {"answer": yes if is_bird(row) else no} for row in rows]


def saved(path, rows, delimiter=",", encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def rows(results, tmp_path):
    return export(results, tmp_path / "sheet.csv")


def overall(results):
    [check] = read_checks(results)
    return check.overall


def as_in_review(results, count):
    sample = sample_of(results)
    folders = sample.windows.files["input_folder"]
    return listen(sample, count, lambda w: is_bird(w | {"input_folder": folders[w["recording"]]}))


def stored(results):
    return {(*d.question, d.end_s, d.state, d.sample) for d in find_store(results).decisions()}


def test_the_sheet_is_reviews_sample_without_scores_and_goes_on_after_an_import(results, rows, tmp_path):
    questions = [(d.recording_id, d.start_s) for d in as_in_review(results, 120)]

    def asked(sheet):
        return [(row["recording"].removeprefix("id-"), float(row["start_s"])) for row in sheet]

    assert asked(rows) == questions[:60]
    assert {row["answer"] for row in rows} == {""}
    assert not any("score" in column for column in rows[0])
    import_files(saved(tmp_path / "back.csv", filled(rows)), results)
    assert asked(export(results, tmp_path / "next.csv")) == questions[60:]


@pytest.mark.parametrize("form", ["plain", "continental", "workbook", "without ids"])
def test_a_sheet_saved_in_any_way_gives_reviews_answers_once(results, rows, tmp_path, form):
    random.Random(0).shuffle(rows)
    if form == "continental":
        rows = [row | {"start_s": row["start_s"].replace(".", ",")} for row in filled(rows, " Yes", "NO")]
        path = saved(tmp_path / "back.csv", rows, ";", "utf-8-sig")
    elif form == "workbook":
        book, path = openpyxl.Workbook(), tmp_path / "back.xlsx"
        book.active.append(["Checked in May"])
        book.active.append([name.upper() for name in rows[0]])
        for row in filled(rows, 1, 0):
            book.active.append(list((row | {"start_s": int(float(row["start_s"]))}).values()))
        book.save(path)
    else:
        kept = rows[0] if form == "plain" else ("site", "file", "start_s", "label", "answer")
        path = saved(tmp_path / "back.csv", [{key: row[key] for key in kept} for row in filled(rows)])
    assert import_files(path, results).row(0)[1:] == ("sheet", 60, 60)
    assert stored(results) == {(*d.question, d.end_s, d.state, d.sample) for d in as_in_review(results, 60)}
    before = find_store(results).decisions()
    assert import_files(path, results)["new"].to_list() == [0]
    assert find_store(results).decisions() == before


def test_empty_cells_are_not_answers_and_can_be_filled_later(results, rows, tmp_path):
    partly = filled(rows)
    partly[10]["answer"], partly[11]["answer"] = "", "?"
    import_files(saved(tmp_path / "back.csv", partly[:40] + rows[40:]), results)
    first = overall(results)
    assert (first.heard, first.skipped, first.unknown) == (38, 1, 1)
    assert import_files(saved(tmp_path / "back.csv", filled(rows)), results)["new"].to_list() == [22]
    assert overall(results).heard == 60


def test_two_unsigned_sheets_in_a_folder_do_not_overrule_each_other(results, rows, tmp_path, warned):
    folder, other = tmp_path / "returned", filled(rows)
    folder.mkdir()
    other[0]["answer"] = "absent" if is_bird(other[0]) else "present"
    saved(folder / "first" / "sheet.csv", filled(rows))
    saved(folder / "second" / "sheet.csv", other)
    (folder / "notes.txt").write_text("Windy at times.\n")
    assert import_files(folder, results)["new"].to_list() == [60, 60]
    assert import_files(folder, results)["new"].to_list() == [0, 0]
    assert (overall(results).heard, overall(results).unknown) == (59, 1)
    assert "notes.txt" in warned[0]


def test_a_name_in_one_row_signs_the_sheet(results, rows, tmp_path):
    rows[0]["reviewer"] = "Expert"
    import_files(saved(tmp_path / "back.csv", filled(rows)), results)
    assert read_checks(results)[0].reviewers == ("Expert",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"answer": "wren"}, "line 62: The answer 'wren' is unclear"),
        ({"answer": "unknown"}, "line 62: An earlier row gives this window another answer"),
        ({"label": "owls"}, "line 62: These results have no label 'owls'"),
        ({"recording": "", "site": ""}, "line 62: Several recordings are named 'a.wav'"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_saved(results, rows, tmp_path, change, message):
    good = saved(tmp_path / "good.csv", filled(rows))
    bad = saved(tmp_path / "bad.csv", [*filled(rows), filled(rows)[0] | change])
    with pytest.raises(WoodnoteError, match=message):
        import_files([good, bad], results)
    assert not stored(results)


def test_another_surveys_sheet_or_labels_are_refused_though_the_names_match(results, rows, tmp_path):
    other = make_results(tmp_path / "other" / "results", cards(tmp_path / "other"))
    with pytest.raises(WoodnoteError, match="that the sheet was exported from"):
        import_files(saved(tmp_path / "back.csv", filled(rows)), other)
    save(results, as_in_review(results, 5))
    with pytest.raises(WoodnoteError, match="has no labels of the recordings"):
        import_files(find_store(results).path, other)


def test_another_models_sheet_gives_labels_but_no_correction(rows, tmp_path, warned):
    adapted = make_results(tmp_path / "adapted", cards(tmp_path), replace(SETTINGS, model_fingerprint="new"))
    import_files(saved(tmp_path / "back.csv", filled(rows)), adapted)
    assert (len(stored(adapted)), read_checks(adapted)) == (60, [])
    assert "another model's sample" in warned[0]


def test_a_colleagues_labels_file_joins_the_sample(results, tmp_path):
    decisions, theirs = as_in_review(results, 50), Store(tmp_path / "mail" / "theirs.sqlite")
    save(results, decisions[:30])
    save(results, [replace(decision, reviewer="two") for decision in decisions[20:]], theirs)
    sent = shutil.copy(theirs.path, tmp_path / "mail" / "received.sqlite")
    assert [import_files(sent, results)["new"][0] for _ in range(2)] == [30, 0]
    assert (overall(results).heard, read_checks(results)[0].reviewers) == (50, ("one", "two"))


def test_a_filled_sheet_is_never_replaced(results, rows, tmp_path):
    saved(tmp_path / "sheet.csv", filled(rows))
    with pytest.raises(WoodnoteError, match="will not replace"):
        export(results, tmp_path / "sheet.csv")


def test_each_rows_clip_is_its_window(tmp_path):
    (tmp_path / "card").mkdir()
    audio = woodland(20)
    soundfile.write(tmp_path / "card" / "a.wav", audio, 24_000, "PCM_24")
    results = woodnote.analyze(tmp_path / "card", tmp_path / "results", workers=1, report=False)
    for row in export(results, tmp_path / "sheet.csv", limit=3, with_clips=True):
        start = round(float(row["start_s"]) * 24_000)
        assert soundfile.read(tmp_path / row["clip"])[0] == pytest.approx(audio[start:][:120_000], abs=1e-5)
    assert [path.name for path in sorted(tmp_path.glob("sheet-clips/*"))] == [
        "0001.wav",
        "0002.wav",
        "0003.wav",
    ]
