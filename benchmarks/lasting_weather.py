"""Both mistakes of the rule that calls an interval "weather", on stretches mixed from a corpus.

    python benchmarks/lasting_weather.py CORPUS [--split val] [--model FILE]

CORPUS is a folder with `clips.csv`, as for recipes/bundled. A stretch is a minute of one forest background
with a new call in most windows. Over it may lie one recording of an engine, rain or wind. An hour is 40
dry minutes and 20 of that kind. The peer calls an interval weather if over 5% of its windows are flagged.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

import woodnote
from woodnote.results.presence import with_shares
from woodnote.taxonomy import WEATHER, members

RATE, WINDOW_S, MINUTE = 24_000, 5, 12
WINDOW = RATE * WINDOW_S
STRETCHES = 60
CALLS = ("birds", "insects", "amphibians", "mammals")


class Mixer:
    def __init__(self, corpus: Path, split: str) -> None:
        self.corpus, self.random = corpus, np.random.default_rng(0)
        clips = pl.read_csv(corpus / "clips.csv", infer_schema=False).filter(split=split).fill_null("")
        is_weather = pl.col("present").str.contains("rain|wind|thunder|water")
        self.clips = {
            "forest": clips.filter(~is_weather, kind="field"),
            **{
                label: clips.filter(present=label, kind="source")
                for label in (*CALLS, "vehicle", "rain", "wind")
            },
        }
        self.load = cache(self.load)

    def load(self, path: str) -> np.ndarray:
        """Scaled to a level of 1, with little weight on the rumble below 200 Hz."""
        audio = soundfile.read(self.corpus / path, dtype="float32")[0]
        spectrum = np.fft.rfft(audio) * (np.fft.rfftfreq(len(audio), 1 / RATE) > 200)
        return audio / (np.fft.irfft(spectrum).std() + 1e-9)

    def sound(self, label: str, low_db: float, high_db: float, windows: int) -> np.ndarray:
        """One clip, repeated with a new start and a slightly different level in each window."""
        clip = self.load(self.random.choice(self.clips[label]["path"]))
        gains_db = self.random.uniform(low_db, high_db) + self.random.normal(0, 2, (windows, 1))
        starts = self.random.integers(len(clip), size=windows)
        return np.stack([np.resize(np.roll(clip, start), WINDOW) for start in starts]) * 10 ** (gains_db / 20)

    def minute(self, over: str | None) -> np.ndarray:
        audio = self.sound("forest", 0, 0, MINUTE)
        for window in np.flatnonzero(self.random.random(MINUTE) < 0.6):
            audio[window] += self.sound(self.random.choice(CALLS), -10, 10, 1)[0]
        if over:
            audio += self.sound(over, 0, 20, MINUTE)
        return (audio * 0.003).clip(-1, 1).astype(np.float32)


def scored_minutes(mixer: Mixer, model: woodnote.Model, over: str | None) -> np.ndarray:
    """(minutes, windows, wind and rain)."""
    columns = [model.labels.index(label) for label in WEATHER]
    return np.stack([model.predict(mixer.minute(over)).scores[:, columns] for _ in range(STRETCHES)])


def called_weather(stretches: np.ndarray, model: woodnote.Model, interval_s: int) -> tuple[float, float]:
    """The share of intervals that the rule, and that any 5% of flagged windows, calls weather."""
    count, length, _ = stretches.shape

    def spans(step_s: int) -> pl.LazyFrame:
        starts = np.arange(0.0, length * WINDOW_S, step_s)
        rows = {"file_id": np.repeat(np.arange(count), len(starts)), "start_s": np.tile(starts, count)}
        return pl.LazyFrame(rows).with_columns(end_s=pl.col("start_s") + step_s)

    wind, rain = stretches.reshape(-1, 2).T
    windows = spans(WINDOW_S).with_columns(wind_score=wind, rain_score=rain)
    thresholds = {label: model.thresholds[label] for label in WEATHER}
    rows = with_shares(spans(interval_s), windows, thresholds, members({}))
    return rows.select(pl.mean("weather"), (pl.col("weather_share") > 0.05).mean()).collect().row(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    mixer, model = Mixer(given.corpus, given.split), woodnote.load_model(given.model)
    dry, engine, rain, wind = (
        scored_minutes(mixer, model, over) for over in (None, "vehicle", "rain", "wind")
    )

    def hours(wet: np.ndarray, wet_minutes: int) -> np.ndarray:
        parts = ((dry, 60 - wet_minutes), (wet, wet_minutes))
        drawn = [pool[mixer.random.integers(STRETCHES, size=(STRETCHES, count))] for pool, count in parts]
        return np.concatenate(drawn, axis=1).reshape(STRETCHES, -1, 2)

    print("Wrong intervals: by the rule, and (in brackets) by the share of flagged windows\n")
    print("| Stretch | 5 s | 10 s files | 60 s | 1 h |\n|---|---|---|---|---|")
    for name, minutes, hour, is_wet in (
        ("Dry forest", dry, hours(dry, 0), False),
        ("Dry, with an engine", engine, hours(engine, 20), False),
        ("Rain", rain, hours(rain, 20), True),
        ("Wind", wind, hours(wind, 20), True),
    ):
        cells = []
        for stretches, interval_s in (
            (minutes, 5),
            (minutes.reshape(-1, 2, 2), 10),
            (minutes, 60),
            (hour, 3600),
        ):
            wrong = [abs(is_wet - share) for share in called_weather(stretches, model, interval_s)]
            cells.append("{:.0%} ({:.0%})".format(*wrong))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
