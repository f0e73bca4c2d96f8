"""What `adapt --unlabelled` gains, and how near `apply` is to a fresh analysis. For docs/adapt.md.

Labels are fitted on the train split. The survey is half of the val split's field clips, and the other half
is scored: alone for false alarms, and under val clips of the sound for recall.
"""

import argparse
import csv
import tempfile
import warnings
from pathlib import Path

import numpy as np
import soundfile

import woodnote
from woodnote.adaptation.unlabelled import mix
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_SAMPLES

SOUNDS = ("siren", "fireworks", "rooster", "crow", "door_wood_knock", "church_bells")
CLIPS_A_SIDE, MIXES, GIBBON_DRAWS = 20, 60, 6


def save(folder: Path, clips: list[np.ndarray]) -> Path:
    folder.mkdir(parents=True)
    for number, clip in enumerate(clips):
        soundfile.write(folder / f"{number:03}.wav", clip, RATE_HZ, "FLOAT")
    return folder


def measure(
    folder: Path, present: list, absent: list, survey: list, holding: list, lacking: list
) -> list[float]:
    """Recall and false alarms without and with the survey, and the F1 that `apply` gains or loses."""
    save(folder / "present", present), save(folder / "absent", absent)
    rows = [f"{path},{'new' * (path.parent.name == 'present')}" for path in sorted(folder.glob("*/*.wav"))]
    (folder / "labels.csv").write_text("\n".join(["file,present", *rows]), encoding="utf-8")
    truth, figures = np.arange(len(holding + lacking)) < len(holding), []
    for unlabelled in (None, save(folder / "survey", survey)):
        model = woodnote.load_model(
            woodnote.adapt(folder / "labels.csv", folder / "m", unlabelled=unlabelled)
        )
        found = model.predict_clips(holding + lacking).scores[:, -1] >= 0.5
        figures += [found[truth].mean(), found[~truth].mean()]
    results = woodnote.analyze(save(folder / "scored", holding + lacking), folder / "results", report=False)
    applied = woodnote.apply(model, results, report=False).windows["new"].fill_null(0).to_numpy() == 1
    f1 = [2 * (said & truth).sum() / (said.sum() + truth.sum()) for said in (found, applied)]
    return [*figures, f1[1] - f1[0]]


def main(corpus: Path, scratch: Path) -> None:
    with (corpus / "clips.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    random = np.random.default_rng(0)

    def clips(most: int, *, whole: bool = False, **wanted: str) -> list[np.ndarray]:
        chosen = [row for row in rows if wanted.items() <= row.items()]
        paths = (corpus / chosen[number]["path"] for number in random.permutation(len(chosen))[:most])
        audio = [soundfile.read(path, WINDOW_SAMPLES, dtype="float32")[0] for path in paths]
        return [np.resize(clip, WINDOW_SAMPLES) for clip in audio] if whole else audio

    def mixes(sounds: list, beds: list, count: int) -> list[np.ndarray]:
        return [mix(sounds[n % len(sounds)], beds[random.integers(len(beds))], random) for n in range(count)]

    field, elsewhere = (clips(200, whole=True, kind="field", split=split) for split in ("val", "train"))
    survey, scored = field[::2], field[1::2]
    cases: dict[str, list] = {"Clear recordings": [], "From another forest": [], "Gibbons": []}
    for sound in SOUNDS:
        examples = clips(CLIPS_A_SIDE, source_class=sound, split="train")
        others = clips(CLIPS_A_SIDE, kind="source", split="train", present="birds")[:5]
        others += [
            clip for label in ("speech", "rain", "vehicle") for clip in clips(5, split="train", present=label)
        ]
        holding = mixes(clips(MIXES, source_class=sound, split="val"), scored, MIXES)
        cases["Clear recordings"].append((examples, others, survey, holding, scored))
        cases["From another forest"].append((mixes(examples, elsewhere, 80), others, survey, holding, scored))
    for _ in range(GIBBON_DRAWS):
        sides = [
            clips(99, whole=True, dataset="danum", split="val", present=label) for label in ("mammals", "")
        ]
        calls, rest = sides
        cases["Gibbons"].append((calls[:8], rest[:8], calls[8::2] + rest[8::2], calls[9::2], rest[9::2]))

    print(
        "| Examples | Found | False alarms | With the survey | False alarms | `apply`'s largest F1 change |"
    )
    print("|---" * 6 + "|")
    for name, trials in cases.items():
        figures = np.array([measure(scratch / f"{name}-{n}", *trial) for n, trial in enumerate(trials)])
        shares = " | ".join(f"{share:.1%}" for share in figures[:, :4].mean(axis=0))
        print(f"| {name} | {shares} | {np.abs(figures[:, 4]).max():.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        main(parser.parse_args().corpus, Path(scratch))
