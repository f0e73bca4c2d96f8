"""Small folders of audio and labels."""

import numpy as np
import soundfile

RAVEN_HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def recording(path, seconds=5.0, *, seed=0):
    """Quiet noise at a low rate, as the reader of labels needs only its length."""
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(seed).integers(-300, 300, round(seconds * 8000), np.int16)
    soundfile.write(path, samples, 8000, format="FLAC" if path.suffix == ".flac" else "WAV")
    return path


def table(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def raven(path, *events, column="Annotation"):
    rows = [
        f"{number}\tSpectrogram 1\t1\t{start}\t{end}\t500\t4000\t{label}"
        for number, (start, end, label) in enumerate(events, 1)
    ]
    return table(path, f"{RAVEN_HEADER}\t{column}", *rows)


def stated(label_set):
    """Each clip as (file name, start, end, "present -absent"); unknown labels do not appear."""
    return [
        (
            clip.path.name,
            round(clip.start_s, 3),
            round(clip.end_s, 3),
            " ".join([*sorted(clip.present), *(f"-{label}" for label in sorted(clip.absent))]),
        )
        for clip in label_set.clips
    ]


def said(label_set):
    return [clip[3] for clip in stated(label_set)]
