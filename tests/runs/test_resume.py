"""A second run: what it does again, what it keeps, and what it refuses."""

import os
import shutil
from dataclasses import replace

import pytest

import woodnote
from tests.runs.recordings import assert_same_results, assert_sound, name, plain_tables, write_card, write_wav
from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model, save_model
from woodnote.results import writing
from woodnote.results.audio_paths import as_analysed
from woodnote.runs import work


def analyze(inputs, out, **options):
    """Returns the run's summary."""
    summaries = []
    woodnote.analyze(inputs, out, workers=1, report=False, on_summary=summaries.append, **options)
    return summaries[0]


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("[!.]*.*")}


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100_000])


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(writing, "PART_FILES", 3)


def test_a_rerun_with_nothing_to_do_analyses_and_writes_nothing(card, out, hazards):
    cut_short(card / "oak" / name(1))
    analyze(card, out)
    hazards.take_analysed()
    before = snapshot(out)
    summary = analyze(card, out)
    assert hazards.take_analysed() == []
    assert snapshot(out) == before
    assert (len(summary.rows), summary.earlier, summary.new, len(summary.partial)) == (4, 4, 0, 1)


def test_only_new_changed_and_failed_files_are_done_again(card, out, hazards, undisturbed):
    (card / "oak" / "broken.wav").write_bytes(b"not audio")
    analyze(card, out)
    hazards.take_analysed()
    write_wav(card / "oak" / name(0), seconds=2)
    write_wav(card / "oak" / name(9))
    summary = analyze(card, out)
    assert hazards.take_analysed() == [name(0), name(9), "broken.wav"]
    assert (len(summary.rows), summary.new, summary.earlier, len(summary.skipped)) == (6, 2, 3, 1)
    assert_same_results(out, undisturbed(card), edited=True)


def test_an_unreadable_file_of_the_next_card_erases_nothing(card, out):
    analyze(card, out)
    before = plain_tables(out)["windows"]
    (card / "oak" / name(0)).write_bytes(b"rubbish")
    for _ in range(2):
        summary = analyze(card, out)
        assert (len(summary.skipped), summary.missing, plain_tables(out)["files"].height) == (1, 1, 5)
    assert plain_tables(out)["windows"].equals(before)


def test_missing_files_and_folders_keep_their_rows(card, out, undisturbed):
    expected = undisturbed(card)
    analyze(card, out)
    (card / "oak" / name(0)).unlink()
    assert analyze(card, out).missing == 1
    shutil.rmtree(card / "oak")
    with pytest.raises(WoodnoteError, match="no recordings"):
        analyze(card, out)
    card.rmdir()
    with pytest.raises(WoodnoteError, match="drive"):
        analyze(card, out)
    assert_same_results(out, expected)


def test_a_drive_that_vanishes_in_mid_run_costs_no_rows_and_the_next_run_completes(card, out, undisturbed):
    analyze(card, out)
    before = plain_tables(out)["windows"].filter(file=f"oak/{name(3)}")
    write_wav(card / "oak" / name(2), seconds=7)
    write_wav(card / "oak" / name(3), seconds=8)
    write_wav(card / "oak" / name(4))

    def unplug(done_h, _total_h):
        if done_h and card.exists():
            card.rename(card.with_name("unplugged"))

    summary = analyze(card, out, on_progress=unplug)
    assert [row.file for row in summary.skipped] == [f"oak/{name(3)}", f"oak/{name(4)}"]
    assert plain_tables(out)["windows"].filter(file=f"oak/{name(3)}").equals(before)
    card.with_name("unplugged").rename(card)
    analyze(card, out)
    assert_same_results(out, undisturbed(card), edited=True)


def test_a_read_that_the_drive_cut_short_is_not_taken_for_a_short_file(card, out, undisturbed):
    path = card / "oak" / name(2)
    whole, status = path.read_bytes(), path.stat()
    [skipped] = analyze(card, out, on_progress=lambda done, _: done or cut_short(path)).skipped
    assert "drive" in skipped.problem
    path.write_bytes(whole)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    analyze(card, out)
    assert_same_results(out, undisturbed(card))


def test_an_unexpected_fault_skips_one_file(card, out, monkeypatch):
    real = work.analyze_recording
    monkeypatch.setattr(
        work,
        "analyze_recording",
        lambda found, *rest: 1 / 0 if name(1) in found.file else real(found, *rest),
    )
    summary = analyze(card, out)
    assert summary.new == 3
    assert "ZeroDivisionError" in summary.skipped[0].problem


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile], ids=["keeping file times", "losing them"])
def test_a_moved_folder_is_not_analysed_again(card, out, hazards, undisturbed, copy):
    (card / "oak" / "broken.wav").write_bytes(b"not audio")
    analyze(card, out)
    hazards.take_analysed()
    moved = shutil.copytree(card, card.with_name("archive [2024]"), copy_function=copy)
    shutil.rmtree(card)
    (moved / "oak").rename(moved / "oak wood")
    assert analyze(moved, out).moved == 4
    assert hazards.take_analysed() == ["broken.wav"]
    assert_same_results(out, undisturbed(moved))
    results = woodnote.open_results(out)
    assert all(results.audio_path(file_id).exists() for file_id in results.files["file_id"])


def test_a_file_that_moved_and_grew_or_was_renamed_replaces_its_rows(card, out, undisturbed):
    analyze(card, out)
    moved = card.rename(card.with_name("archive"))
    write_wav(moved / "oak" / name(0), seconds=11)
    (moved / "oak" / name(1)).rename(moved / "oak" / name(30))
    analyze(moved, out)
    assert_same_results(out, undisturbed(moved), edited=True)


def test_a_copied_folder_is_kept_beside_its_original_and_counted_once(card, out):
    analyze(card, out)
    analyze(shutil.copytree(card, card.with_name("backup")), out)
    files = woodnote.open_results(out).files
    assert (files.height, files["counted"].sum()) == (8, 4)


def test_another_card_with_the_same_names_and_one_equal_file_displaces_nothing(card, out):
    (card / "empty.wav").touch()
    analyze(card, out)
    other = card.rename(card.with_name("other card"))
    for number in (1, 2, 3):
        write_wav(other / f"{number}.wav").replace(other / "oak" / name(number))
    analyze(other, out)
    assert plain_tables(out)["files"].filter(input_folder=str(card)).height == 3


def test_equal_audio_from_another_time_is_no_move(card, out):
    analyze(card, out)
    shutil.copyfile(card / "oak" / name(0), card / "oak" / name(30))
    os.utime(card / "oak" / name(30), (0, 0))
    (card / "oak" / name(0)).unlink()
    assert analyze(card, out).new == 1
    assert plain_tables(out)["files"].height == 5


@pytest.mark.parametrize("inner_first", [True, False])
def test_nested_inputs_share_their_rows(card, out, hazards, undisturbed, inner_first):
    for folder in (card / "oak", card)[:: 1 if inner_first else -1]:
        analyze(folder, out)
    assert len(hazards.take_analysed()) == 4
    assert_same_results(out, undisturbed(card))


def test_cards_of_two_recorders_in_one_reader_stay_apart(tmp_path, out, hazards):
    reader = tmp_path / "reader"

    def insert(recorder):
        for path in write_card(reader, count=2, recorder=recorder):
            os.utime(path, (1e9, 1e9))
        analyze(reader, out)
        return len(hazards.take_analysed())

    assert [insert("A1"), insert("B2"), insert("A1")] == [2, 2, 0]
    assert_sound(out)
    results = woodnote.open_results(out)
    files = results.files.iter_rows(named=True)
    at_hand = [(file["recorder"], as_analysed(results, file).is_at_its_path()) for file in files]
    assert set(results.files["input_folder"]) == {str(reader)}
    assert sorted(at_hand) == [("A1", True)] * 2 + [("B2", False)] * 2


@pytest.mark.parametrize(
    ("seconds", "file_time"),
    [((6, 6, 6), 1e9), ((6, 6, 6), None), ((6, 7, 8), 1e9)],
    ids=["equal sizes and file times", "copied over the last", "other lengths"],
)
def test_cards_without_headers_in_one_reader_stay_apart(tmp_path, out, seconds, file_time):
    def insert(card):
        for number in range(2):
            path = write_wav(tmp_path / f"{card} {number}.wav", seconds[card])
            path = path.replace(reader / name(number))
            if file_time:
                os.utime(path, (file_time, file_time))
        summary = analyze(reader, out)
        return summary.new, summary.displaced

    (reader := tmp_path / "reader").mkdir()
    assert [insert(card) for card in (0, 1, 2, 0, 1)] == [(2, 0), (2, 2), (2, 2), (0, 0), (0, 0)]
    assert_sound(out)
    files = woodnote.open_results(out).files
    assert (files["recording_id"].n_unique(), files["counted"].sum(), files["site"].n_unique()) == (6, 6, 3)


def test_a_lone_file_of_equal_size_and_file_time_does_not_pass_for_done(tmp_path, out):
    for card in ("a", "b"):
        os.utime(write_wav(tmp_path / f"{card}.wav").replace(tmp_path / name(0)), (1e9, 1e9))
        summary = analyze(tmp_path / name(0), out)
    assert (summary.new, summary.others) == (1, 1)


def test_a_recorder_that_numbers_its_files_keeps_those_of_its_last_card(tmp_path, out):
    for day in (1, 2, 3):
        write_wav(tmp_path / "reader" / "REC001.wav", recorder="A1", start=f"2024-05-0{day}T05:00:00")
        analyze(tmp_path / "reader", out)
    files = woodnote.open_results(out).files.sort("start_time")
    assert [(start.day, site) for start, site in files.select("start_time", "site").rows()] == [
        (day, "reader") for day in (1, 2, 3)
    ]


def test_a_card_stays_one_site_when_the_next_has_only_some_of_its_names(tmp_path, out):
    write_card(reader := tmp_path / "reader", count=3, recorder="A1")
    analyze(reader, out)
    shutil.rmtree(reader)
    write_card(reader, count=2, recorder="B2")
    analyze(reader, out)
    files = woodnote.open_results(out).files
    assert sorted(files.group_by("recorder", "site").len().drop("site").rows()) == [("A1", 3), ("B2", 2)]


@pytest.mark.parametrize(("recorder", "seconds"), [(None, 3), ("S4A03895", 6)])
def test_a_folder_of_edited_files_is_no_other_card(tmp_path, out, undisturbed, recorder, seconds):
    write_card(card := tmp_path / "oak", recorder=recorder)
    analyze(card, out)
    for path in write_card(card, seconds=seconds, recorder=recorder):
        path.write_bytes(path.read_bytes()[:100] + bytes(100) + path.read_bytes()[200:])
    analyze(card, out)
    assert_same_results(out, undisturbed(card), edited=True)


def test_a_folder_that_could_not_be_listed_loses_its_row_once_it_can(card, out, monkeypatch, undisturbed):
    write_wav(card / "ash" / name(7))
    scandir = os.scandir

    def refuse_ash(path):
        if str(path).endswith("ash"):
            raise PermissionError
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse_ash)
        assert [row.file for row in analyze(card, out).skipped] == ["ash"]
    analyze(card, out)
    assert_same_results(out, undisturbed(card))


def test_clips_in_a_results_folder_among_the_recordings_are_not_analysed(card):
    analyze(card, card / "results")
    write_wav(card / "results" / "clips" / "bird.wav")
    assert len(analyze(card, card / "results").rows) == 4


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"denoise": True}, r"no `denoise=` \(now `denoise=True`\)"),
        ({"index_seconds": 30}, r"`index_seconds=60` \(now `index_seconds=30`\)"),
        ({"indices": "soundecology"}, "`indices='woodnote'`"),
        ({"channel": 2}, "`channel=2`"),
    ],
)
def test_other_settings_are_refused(card, out, options, named):
    analyze(card, out)
    before = snapshot(out)
    with pytest.raises(WoodnoteError, match=f"{named}.*new folder"):
        analyze(card, out, timezone="UTC", **options)
    assert snapshot(out) == before


def test_another_model_is_refused_but_a_renamed_one_is_not(card, out, tmp_path):
    analyze(card, out)
    model = load_model()
    save_model(replace(model, name="renamed"), tmp_path / "same")
    save_model(
        replace(model, name="strict", thresholds=dict.fromkeys(model.labels, 0.99)), tmp_path / "other"
    )
    assert analyze(card, out, model=tmp_path / "same").earlier == 4
    with pytest.raises(WoodnoteError, match=r"the model .*\(now strict"):
        analyze(card, out, model=tmp_path / "other")


def test_a_run_that_analysed_nothing_fails_and_does_not_bind_the_folder(tmp_path, out, undisturbed):
    (path := tmp_path / "card" / name(0)).parent.mkdir()
    path.write_bytes(b"")
    with pytest.raises(WoodnoteError, match=f"No file could be analysed. {name(0)}: "):
        analyze(path.parent, out, denoise=True)
    write_wav(path)
    analyze(path.parent, out)
    assert_same_results(out, undisturbed(path.parent))


@pytest.mark.parametrize(
    "options",
    [
        {"channel": 0},
        {"timezone": "Mars/Olympus"},
        {"sites": "absent.csv"},
        {"index_seconds": 0},
        {"workers": 0},
    ],
)
def test_a_wrong_call_makes_no_folder(card, out, options):
    with pytest.raises(WoodnoteError):
        woodnote.analyze(card, out, **options)
    assert not out.exists()


def test_progress_runs_from_nothing_to_the_true_hours(card, out):
    (card / "oak" / "broken.wav").write_bytes(b"x" * 500_000)
    seen = []
    analyze(card, out, on_progress=lambda done_h, total_h: seen.append((done_h * 3600, total_h * 3600)))
    done_s = [done for done, _ in seen]
    assert done_s == sorted(done_s)
    assert done_s[:2] == pytest.approx([0, 5])
    assert seen[-1] == pytest.approx((24, 24))
