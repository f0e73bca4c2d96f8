"""The figures of the evaluation page, as SVG addresses for <img>."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from woodnote.dsp.spectrogram import FFT_SIZE, RATE_HZ, Floats, power_spectrogram
from woodnote.evaluation.projection import NO_LABEL, SEVERAL_LABELS
from woodnote.reporting.pages import PALETTE

_MARKERS = "o^sDv"
_SHOWN_CLASSES = 16
_GREYS = {NO_LABEL: "#c3c9c5", SEVERAL_LABELS: "#7d8781", "(rarer classes)": "#9fb0c4"}
# Yellow is too faint for a point.
_COLOURS = PALETTE[:-1]
_RANGE_DB = 60
_WAVEFORM_COLUMNS = 250


@contextmanager
def drawing() -> Iterator[None]:
    """Text is left to the browser, which has a font for every script, and `$` in a label is not maths."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rc("svg", fonttype="none")
        matplotlib.rc("text", parse_math=False)
        matplotlib.rc("font", size=9, family="sans-serif")
        matplotlib.rc("axes.spines", top=False, right=False)
        warnings.filterwarnings("ignore", "(Glyph .* missing|Matplotlib currently does not support)")
        yield


def colour_of(model_number: int) -> str:
    return _COLOURS[model_number % len(_COLOURS)]


def metrics_figure(metrics: pl.DataFrame, models: Sequence[str], measures: dict[str, str]) -> str:
    """The models side by side for each label, a panel for each measure, with intervals."""
    labels = metrics["label"].unique(maintain_order=True).to_list()
    figure = Figure((11.4, 1.1 + len(labels) * (0.16 + 0.1 * len(models))), layout="constrained")
    panels = figure.subplots(1, len(measures), sharey=True)
    for axes, (measure, title) in zip(panels, measures.items(), strict=True):
        for number, model in enumerate(models):
            rows = metrics.filter(pl.col("model") == model)
            places = np.array([labels.index(label) for label in rows["label"]])
            places = places + 0.7 * ((number + 0.5) / len(models) - 0.5)
            value, low, high = (rows[measure + part].to_numpy() for part in ("", "_low", "_high"))
            colour, marker = colour_of(number), _MARKERS[number % len(_MARKERS)]
            axes.hlines(places, low, high, color=colour, linewidth=1.5, alpha=0.6)
            axes.plot(value, places, marker, color=colour, markersize=5)
        for row in range(0, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3ef", zorder=0, linewidth=0)
        axes.set(xlim=(-0.04, 1.04), xticks=[0, 0.5, 1], title=title)
        axes.tick_params(axis="y", length=0)
    panels[0].set(yticks=range(len(labels)), ylim=(len(labels) - 0.5, -0.5))
    panels[0].set_yticklabels(map(_short, labels))
    if len(models) > 1:
        figure.legend(
            panels[0].lines, list(map(_short, models)), loc="outside lower center", ncols=4, frameon=False
        )
    return _address(figure)


def projection_figure(points: pl.DataFrame) -> str:
    counts = points["class"].value_counts().sort("count", "class", descending=[True, False])
    named = sorted([name for name in counts["class"] if name not in _GREYS][:_SHOWN_CLASSES])
    classes = np.array([name if name in (*named, *_GREYS) else "(rarer classes)" for name in points["class"]])
    x, y = points["x"].to_numpy(), points["y"].to_numpy()
    figure = Figure((5.6, 4.0), layout="constrained")
    axes = figure.subplots()
    size = 20 if len(points) < 400 else 8
    legend = {}
    for number, name in enumerate([*named, *(grey for grey in _GREYS if grey in classes)]):
        grey, chosen = _GREYS.get(name), classes == name
        marker = "o" if grey else _MARKERS[number // len(_COLOURS)]
        legend[name] = axes.scatter(
            x[chosen], y[chosen], size, grey or colour_of(number), marker=marker, alpha=0.8, linewidths=0
        )
        legend[name].set(rasterized=True, zorder=1 if grey else 2)
    method = points["method"][0]
    axes.set(xticks=[], yticks=[], xlabel=f"{method} 1 (no unit)", ylabel=f"{method} 2 (no unit)")
    figure.legend(
        legend.values(),
        list(map(_short, legend)),
        loc="outside right center",
        frameon=False,
        markerscale=(30 / size) ** 0.5,
        handletextpad=0.1,
    )
    return _address(figure)


def clip_figure(samples: Floats) -> str:
    """A waveform above its spectrogram. The layout is fixed: fitting it would take most of the time."""
    duration_s = len(samples) / RATE_HZ
    figure = Figure((3.6, 2.5))
    frame = {"left": 0.19, "right": 0.97, "top": 0.97, "bottom": 0.17, "hspace": 0.12}
    above, below = figure.subplots(2, sharex=True, height_ratios=[1, 2.6], gridspec_kw=frame)
    samples = samples - samples.mean()
    starts = np.linspace(0, len(samples), _WAVEFORM_COLUMNS, endpoint=False).astype(int)
    lows, highs = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    above.fill_between(starts / RATE_HZ, lows, highs, color=PALETTE[1], linewidth=0.3)
    peak = float(np.abs(samples).max()) or 1.0
    above.set(ylim=(-1.05 * peak, 1.05 * peak))
    above.set_yticks([0, peak], ["0", f"{peak:.1g}" if peak < 0.1 else f"{peak:.2f}"], fontsize=7)
    above.set_ylabel("Amplitude", fontsize=8)
    above.yaxis.set_label_coords(-0.19, 0.45)

    level_db = 10 * np.log10(power_spectrogram(np.pad(samples, FFT_SIZE // 2)).T + 1e-20)
    top_db = np.quantile(level_db, 0.9995)
    floor_db = np.clip(np.quantile(level_db, 0.25), top_db - _RANGE_DB, top_db - _RANGE_DB / 2)
    extent = (0, duration_s, 0, RATE_HZ / 2000)
    below.imshow(level_db, "magma", aspect="auto", origin="lower", extent=extent, vmin=floor_db, vmax=top_db)
    below.set(xlabel="Time (s)", ylabel="Frequency (kHz)", yticks=[0, 4, 8, 12])
    return _address(figure, dpi=100)


def _short(name: str) -> str:
    """A legend leaves out what begins with an underscore."""
    name = name if len(name) <= 30 else name[:29] + "…"
    return f" {name}" if name.startswith("_") else name


def _address(figure: Figure, dpi: int = 200) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=dpi, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
