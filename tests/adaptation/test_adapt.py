import csv
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from sklearn.metrics import f1_score, roc_auc_score
from typer.testing import CliRunner

import woodnote
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model
from woodnote.taxonomy import members

RATE_HZ = 24_000
TIME_S = np.arange(RATE_HZ) / RATE_HZ


def window(seed, sound=None):
    random = np.random.default_rng(seed)
    samples = random.standard_normal(5 * RATE_HZ) * random.uniform(0.002, 0.004)
    for start in (random.integers(RATE_HZ), random.integers(2 * RATE_HZ, 4 * RATE_HZ)) if sound else ():
        if sound == "whoop":
            added = np.sin(2 * np.pi * (random.uniform(700, 800) + 400 * TIME_S) * TIME_S) * np.hanning(
                RATE_HZ
            )
        else:
            added = random.standard_normal(RATE_HZ) * np.exp(-TIME_S / 0.08)
        samples[start : start + RATE_HZ] += 0.1 * added
    return samples.astype(np.float32)


def write_set(folder, sounds, label=lambda sound: sound or "", per_file=1):
    folder.mkdir(exist_ok=True)
    rows = ["file,start_s,end_s,present"]
    for first in range(0, len(sounds), per_file):
        held = sounds[first : first + per_file]
        audio = np.concatenate([window(first + place, sound) for place, sound in enumerate(held)])
        soundfile.write(folder / f"{first}.wav", audio, RATE_HZ)
        rows += [
            f"{first}.wav,{5 * place},{5 * place + 5},{label(sound)}" for place, sound in enumerate(held)
        ]
    (folder / "labels.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "labels.csv"


def scores(path, label=None):
    """Of a whoop, a shot and plain noise that no fit has seen."""
    model = load_model(path)
    found = model.predict_clips([window(900, "whoop"), window(901, "shot"), window(902)]).scores
    return found[:, model.labels.index(label)] if label else found


@pytest.fixture(scope="module")
def whoops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whoops")
    return woodnote.adapt(write_set(folder, ["whoop", None] * 8), folder / "whoop.woodnote")


def test_a_new_label_is_learnt_and_not_given_to_a_sound_that_was_never_labelled(whoops):
    (trial,) = whoops.trials
    assert (trial.label, trial.before, trial.after.f1, trial.notes) == ("whoop", None, 1, ())
    assert (scores(whoops.model, "whoop") >= 0.5).tolist() == [True, False, False]


def test_untouched_labels_keep_their_very_scores(whoops):
    assert load_model(whoops.model).labels == (*load_model().labels, "whoop")
    np.testing.assert_array_equal(scores(whoops.model)[:, :-1], scores(None))


def test_adapting_again_keeps_the_first_fit(whoops, tmp_path):
    again = woodnote.adapt(write_set(tmp_path, ["shot", None] * 6), tmp_path / "both", model=whoops.model)
    np.testing.assert_allclose(scores(again.model, "whoop"), scores(whoops.model, "whoop"), atol=1e-6)
    assert (scores(again.model, "shot") >= 0.5).tolist() == [False, True, False]


def test_an_existing_label_is_corrected_however_it_is_spelled(tmp_path):
    labels = write_set(tmp_path, ["whoop", None] * 10, lambda sound: " Amphibians" if sound else "")
    done = woodnote.adapt(labels, tmp_path / "frogs")
    assert (done.trials[0].before.f1, done.trials[0].after.f1) == (0, 1)
    assert load_model(done.model).labels == load_model().labels
    assert (scores(done.model, "amphibians") >= 0.5).tolist() == [True, False, False]


def test_a_label_that_fitting_would_make_worse_is_kept_and_named(whoops, tmp_path):
    write_set(tmp_path, ["whoop", None] * 8)
    # One recorder's labels are the wrong way round, so a fit to either recorder fails on the other.
    rows = [f"{n}.wav,{'whoop' if n % 2 == (n >= 10) else ''},{n >= 10}" for n in range(16)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,present,group", *rows]), encoding="utf-8")
    arguments = ["adapt", tmp_path / "labels.csv", "--model", whoops.model, "--out", tmp_path / "kept"]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output
    assert '"whoop" is unchanged: fitting lowered its F1.' in printed
    assert load_model(tmp_path / "kept").fingerprint == load_model(whoops.model).fingerprint


def test_false_alarms_alone_correct_a_label_and_the_price_is_named(whoops, tmp_path):
    write_set(tmp_path, ["whoop"] * 6)
    rows = [f"{n}.wav,,whoop;thunder" for n in range(6)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,present,absent", *rows]), encoding="utf-8")
    done = woodnote.adapt(tmp_path / "labels.csv", tmp_path / "fewer", model=whoops.model)
    thunder, whoop = done.trials
    assert (whoop.before.false_alarms, whoop.after.false_alarms, whoop.after.f1) == (6, 0, None)
    assert "will also miss more" in whoop.notes[0]
    assert scores(done.model, "whoop")[0] < 0.5
    assert "unchanged" in thunder.notes[0]
    np.testing.assert_array_equal(scores(done.model, "thunder"), scores(None, "thunder"))


def test_confirmations_alone_never_inflate_a_label(tmp_path):
    with pytest.raises(WoodnoteError, match="second class"):
        woodnote.adapt(write_set(tmp_path, ["whoop"] * 2, lambda sound: "birds"), tmp_path / "m")


def test_a_new_label_is_learnt_from_examples_alone(tmp_path):
    done = woodnote.adapt(write_set(tmp_path, ["whoop"] * 6), tmp_path / "m")
    assert done.trials[0].after.f1 is None and "cannot show its false alarms" in done.trials[0].notes[0]
    assert (scores(done.model, "whoop") >= 0.5).tolist() == [True, False, False]


def test_human_is_fitted_through_its_sources_and_tested_against_them(tmp_path):
    labels = write_set(tmp_path, ["whoop", None] * 8, lambda sound: "human" if sound else "silence")
    done = woodnote.adapt(labels, tmp_path / "people")
    (trial,) = done.trials
    assert trial.before.f1 < trial.after.f1 == 1
    assert load_model(done.model).labels == load_model().labels
    people = np.max(
        [scores(done.model, source) for source in members(load_model().groups)["anthrophony"]], axis=0
    )
    assert people[0] > 0.5 > people[2]


def test_digital_silence_may_lack_a_label_but_not_hold_one(tmp_path, caplog):
    labels = write_set(tmp_path, ["whoop", None] * 4)
    for name in ("0.wav", "1.wav"):
        soundfile.write(tmp_path / name, np.zeros(5 * RATE_HZ), RATE_HZ)
    (trial,) = woodnote.adapt(labels, tmp_path / "m").trials
    (problem,) = [line for line in caplog.messages if line.startswith("Digital silence")]
    assert "0.wav" in problem and any(line.startswith("7 clips") for line in caplog.messages)
    assert trial.after.f1 == 1


def test_one_recording_is_split_in_time_and_says_so(tmp_path):
    (trial,) = woodnote.adapt(write_set(tmp_path, ["whoop", None] * 8, per_file=16), tmp_path / "one").trials
    assert trial.after.f1 == 1
    assert "within one recording" in trial.notes[0]


def test_a_long_files_label_goes_to_the_windows_that_hold_it(tmp_path):
    write_set(tmp_path, [None, None, "whoop", None] * 4 + [None] * 8, per_file=4)
    rows = [f"{first}.wav,{'whoop' if first < 16 else ''}" for first in range(0, 24, 4)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,present", *rows]), encoding="utf-8")
    whoop, _, quiet = scores(woodnote.adapt(tmp_path / "labels.csv", tmp_path / "long").model, "whoop")
    assert whoop > 0.8
    assert quiet < 0.1


def test_one_long_file_of_each_kind_corrects_a_label_untested(tmp_path):
    write_set(tmp_path, ["whoop"] * 6 + [None] * 6, per_file=6)
    (tmp_path / "labels.csv").write_text("file,present\n0.wav,amphibians\n6.wav,", encoding="utf-8")
    done = woodnote.adapt(tmp_path / "labels.csv", tmp_path / "frogs")
    assert done.trials[0].after is None and "may do worse" in done.trials[0].notes[0]
    assert (scores(done.model, "amphibians") >= 0.5).tolist() == [True, False, False]


def test_unlabelled_audio_is_used_though_a_file_of_it_is_broken(tmp_path, caplog):
    labels = write_set(tmp_path / "labelled", ["whoop", None] * 3)
    write_set(tmp_path / "cards", [None, None, "whoop"] * 6, per_file=6)
    (tmp_path / "cards" / "broken.wav").write_bytes(b"RIFF")
    done = woodnote.adapt(labels, tmp_path / "more", unlabelled=tmp_path / "cards")
    plain = woodnote.adapt(labels, tmp_path / "plain")
    assert any(line.startswith("18 unlabelled windows") for line in caplog.messages)
    assert done.trials[0].with_unlabelled.f1 == 1
    assert done.trials[0].survey_share == pytest.approx(1 / 3)
    assert scores(done.model, "whoop")[2] < scores(plain.model, "whoop")[2]


def test_the_labels_are_never_overwritten(tmp_path):
    labels = write_set(tmp_path, ["whoop", None])
    before = labels.read_bytes()
    with pytest.raises(WoodnoteError, match="is not a model"):
        woodnote.adapt(labels, labels)
    assert labels.read_bytes() == before


def test_it_needs_no_torch(tmp_path):
    program = "import sys, woodnote; sys.modules['onnx'] = None; woodnote.adapt(*sys.argv[1:])"
    program += "; assert 'torch' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", program, write_set(tmp_path, ["whoop", None]), tmp_path / "m"], check=True
    )
    assert "whoop" in load_model(tmp_path / "m").labels


def test_gibbons_learnt_at_two_recorders_are_found_at_others(shared, tmp_path):
    with (shared / "corpus" / "clips.csv").open(encoding="utf-8-sig") as stream:
        danum = [row for row in csv.DictReader(stream) if row["dataset"] == "danum"]
    with (tmp_path / "labels.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(
            [["file", "present", "group"]]
            + [
                [shared / "corpus" / row["path"], "gibbon" * (row["present"] == "mammals"), row["group"]]
                for row in danum
                if row["split"] == "val"
            ]
        )
    model = load_model(woodnote.adapt(tmp_path / "labels.csv", tmp_path / "danum").model)
    held_out = [row for row in danum if row["split"] == "test"]
    clips = [
        soundfile.read(shared / "corpus" / row["path"], dtype="float32")[0][:120_000] for row in held_out
    ]
    found, truth = model.predict_clips(clips).scores[:, -1], [row["present"] == "mammals" for row in held_out]
    assert roc_auc_score(truth, found) >= 0.95
    assert f1_score(truth, found >= model.thresholds["gibbon"]) >= 0.8
