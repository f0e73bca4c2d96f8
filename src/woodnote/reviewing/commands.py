"""The commands that follow a review, ready to paste into this machine's shell."""

import os
import shlex
import subprocess
from itertools import chain, count

from woodnote.indices.presets import DEFAULT_PRESET, PRESETS
from woodnote.results.defaults import recall
from woodnote.results.reading import Results
from woodnote.reviewing.session import Session


def next_commands(session: Session) -> list[str]:
    """Fit a model to the labels, then analyse the same audio in the same way with it, into a new folder."""
    results = session.results
    names = chain(["adapted"], (f"adapted-{number}" for number in count(2)))
    folders = (results.path.with_name(f"{results.path.name}-{name}") for name in names)
    out = next(folder for folder in folders if not folder.exists())
    model = f"{out}.woodnote"
    inputs = [session.audio.resolve()] if session.audio else results.files["input_folder"].unique().sort()
    commands = (
        ["woodnote", "adapt", session.store.path, "--out", model],
        ["woodnote", "analyze", *inputs, "--model", model, "--out", out, *_analysis_options(results)],
    )
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return [join([str(part) for part in command]) for command in commands]


def _analysis_options(results: Results) -> list[object]:
    settings, defaults = results.settings, recall(results.path)
    is_usual_length = settings.index_seconds == PRESETS[settings.indices].default_interval_s
    values = {
        "--sites": defaults.sites,
        "--timezone": defaults.timezone,
        "--clock-offset": defaults.clock_offset,
        "--channel": settings.channel,
        "--indices": None if settings.indices == DEFAULT_PRESET else settings.indices,
        "--index-seconds": None if is_usual_length else settings.index_seconds,
        "--index-every": settings.index_every,
    }
    options = [part for option, value in values.items() if value is not None for part in (option, value)]
    return [*options, *["--denoise"] * settings.denoise]
