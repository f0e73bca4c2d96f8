"""How much speech `redact` lets through, and how much forest it keeps.

python benchmarks/voices.py shares RENDERED    on the sets that the corpus's scoreboard rendered
python benchmarks/voices.py words CORPUS       by the words that Whisper recovers; needs transformers
"""

import argparse
import csv
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

import woodnote
from woodnote.dsp.spectrogram import RATE_HZ, Floats

# The loudest half second of each voice, against the mean level of the forest.
ABOVE_FOREST_DB = (-5, -5, 0, 0, 5, 5, 10, 10)
VOICES_PER_SCENE, SLOT_S = 3, 10
WHISPER, WHISPER_HZ = "openai/whisper-small", 16_000


def rows_of(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def redacted(folder: Path, model: str | None) -> Path:
    """The copies of what lies in `folder`/audio, with every default."""
    results = woodnote.analyze(folder / "audio", folder / "results", model=model, report=False, workers=1)
    return woodnote.redact(results, folder / "copies").folder


def shares(rendered: Path, folder: Path, model: str | None) -> None:
    truth = [row for row in rows_of(rendered / "truth.csv") if row["set"] in ("voice", "field")]
    (folder / "audio").mkdir()
    for row in truth:
        shutil.copy(rendered / "audio" / row["file"], folder / "audio")
    copies = redacted(folder, model)

    def kept(name: str) -> Iterator[float]:
        for file in (row["file"] for row in truth if row["set"] == name):
            samples = soundfile.read(folder / "audio" / file)[0]
            copy = soundfile.read(copies / file)[0] if (copies / file).exists() else 0
            yield float(np.mean((copy == samples)[samples != 0]))

    voice, field = np.array(list(kept("voice"))), np.array(list(kept("field")))
    print(f"voice: {np.sum(voice == 0)} of {len(voice)} clips silenced ({np.mean(voice == 0):.1%})")
    print(f"field: {field.mean():.1%} of {len(field)} clips' audio kept")


def scenes(corpus: Path) -> Iterator[tuple[Floats, Floats]]:
    """English speakers of the test split alone, and over its field audio. They start anywhere in a window."""
    random = np.random.default_rng(0)
    rows = [row for row in rows_of(corpus / "clips.csv") if row["split"] == "test"]
    speakers = iter(random.permutation([r["path"] for r in rows if r["source_class"] == "read speech (en)"]))
    field = [row["path"] for row in rows if row["kind"] == "field"]

    def levels(samples: Floats) -> Floats:
        halves = np.resize(samples, (len(samples) * 2 // RATE_HZ, RATE_HZ // 2))
        # Rumble below 200 Hz hides no speech.
        return np.linalg.norm(np.fft.rfft(halves)[:, 100:], axis=1)

    for above_db in ABOVE_FOREST_DB:
        voices, forest = np.zeros((2, VOICES_PER_SCENE, SLOT_S * RATE_HZ), np.float32)
        for slot in range(VOICES_PER_SCENE):
            forest[slot] = np.resize(soundfile.read(corpus / random.choice(field))[0], SLOT_S * RATE_HZ)
            forest[slot] /= levels(forest[slot]).mean()
            voice = soundfile.read(corpus / next(speakers), frames=SLOT_S * RATE_HZ)[0]
            start = random.integers(SLOT_S * RATE_HZ - len(voice) + 1)
            voices[slot, start : start + len(voice)] = voice / levels(voice).max() * 10 ** (above_db / 20)
        mixed = voices + forest
        yield voices.ravel() / np.abs(voices).max() / 2, mixed.ravel() / np.abs(mixed).max() / 2


def whisper() -> Callable[[Floats], Counter[str]]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained(WHISPER)
    model = WhisperForConditionalGeneration.from_pretrained(WHISPER)

    def hear(samples: Floats) -> Counter[str]:
        audio = soxr.resample(samples, RATE_HZ, WHISPER_HZ)
        features = processor(audio, sampling_rate=WHISPER_HZ, return_tensors="pt").input_features
        tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=90)
        return Counter(re.findall(r"[a-z']+", processor.decode(tokens[0], skip_special_tokens=True).lower()))

    return hear


def words(corpus: Path, folder: Path, model: str | None) -> None:
    """What was said is what Whisper hears in the voices alone. A word counts in any order, even by chance."""
    (folder / "audio").mkdir()
    hear, said = whisper(), []
    for number, (voices, mixed) in enumerate(scenes(corpus)):
        soundfile.write(folder / "audio" / f"{number}.wav", mixed, RATE_HZ)
        said.append(hear(voices))
    total = sum(each.total() for each in said)
    for when, place in (("before", folder / "audio"), ("after", redacted(folder, model))):
        heard = [hear(soundfile.read(place / f"{n}.wav", dtype="float32")[0]) for n in range(len(said))]
        found = sum((one & other for one, other in zip(said, heard, strict=True)), Counter())
        print(f"{when}: {found.total()} of {total} words ({found.total() / total:.1%})")
    print("The words found after:", *found.elements())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["shares", "words"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"shares": shares, "words": words}[given.measure](given.folder, Path(scratch), given.model)
