"""Embeddings on a plane, and the most typical clip of each class."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
import polars as pl

from woodnote.annotations.clips import Clip, LabelSet
from woodnote.annotations.names import SCENE_LABELS
from woodnote.dsp.spectrogram import Floats
from woodnote.errors import WoodnoteError
from woodnote.evaluation.scenes import SCORED_SCENES, true_scenes
from woodnote.evaluation.scoring import Scored
from woodnote.evaluation.tables import clip_columns

PROJECTIONS = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PCA"}
_NEEDS = {"umap": ("umap", "umap-learn"), "tsne": ("sklearn", "scikit-learn")}
MAX_POINTS = 2_000
# UMAP and t-SNE place a point among its 15 or so neighbours.
MIN_POINTS = 20
NO_LABEL, SEVERAL_LABELS = "(no label)", "(several labels)"


def choose_projection(asked: str | None) -> str:
    """By default the first that is installed. UMAP and t-SNE keep neighbours together, which PCA does not."""
    if asked is not None and asked not in PROJECTIONS:
        raise WoodnoteError(f"There is no projection {asked!r}. Choose from {', '.join(PROJECTIONS)}.")
    missing = {name: package for name, (module, package) in _NEEDS.items() if not find_spec(module)}
    if asked in missing:
        raise WoodnoteError(
            f"{PROJECTIONS[asked]} is not installed. Run `pip install {missing[asked]}`, or pass "
            "`projection='pca'`."
        )
    return asked or next(name for name in PROJECTIONS if name not in missing)


def project(embeddings: Floats, method: str, seed: int) -> Floats:
    """(points, dimensions) to (points, 2)."""
    points: Floats
    if method == "umap":
        from umap import UMAP

        # Its warnings are of its own future defaults and fallbacks, which the user cannot act on.
        with warnings.catch_warnings(action="ignore"):
            points = UMAP(metric="cosine", random_state=seed, n_jobs=1).fit_transform(embeddings)
    elif method == "tsne":
        from sklearn.manifold import TSNE

        perplexity = min(30, (len(embeddings) - 1) / 3)
        points = TSNE(perplexity=perplexity, random_state=seed).fit_transform(embeddings)
    else:
        left, spread, _ = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)
        points = np.pad(left * spread, ((0, 0), (0, 1)))[:, :2]
    return points


def projection_table(scored: Sequence[Scored], method: str, seed: int) -> pl.DataFrame:
    """The same windows, at most MAX_POINTS of them, as each model places them."""
    windows = scored[0].examples.windows
    rows = np.sort(np.random.default_rng(seed).permutation(len(windows.clips))[:MAX_POINTS])
    classes = _scene_of_each(windows) or [_label_class(clip) for clip in windows.clips]
    places = clip_columns(windows.subset(rows).clips).with_columns(pl.Series("class", classes).gather(rows))
    # An adapted model has the embeddings of the model that it came from.
    planes: dict[bytes, Floats] = {}
    parts = []
    for model in scored:
        embeddings = model.embeddings[rows].astype(np.float32)
        used = method if len(np.unique(embeddings, axis=0)) >= MIN_POINTS else "pca"
        if (key := embeddings.tobytes()) not in planes:
            planes[key] = project(embeddings, used, seed)
        x, y = planes[key].astype(float).T
        name, title = pl.lit(model.name), pl.lit(PROJECTIONS[used])
        parts.append(
            places.select(name.alias("model"), pl.all(), method=title, x=pl.Series(x), y=pl.Series(y))
        )
    return pl.concat(parts)


def typical_clips(model: Scored) -> dict[str, Clip]:
    """For each scene, or else each label, the window nearest the middle of its class's embeddings."""
    windows = model.examples.windows
    if scenes := _scene_of_each(windows):
        members = {scene: np.flatnonzero(np.equal(scenes, scene)) for scene in SCORED_SCENES}
    else:
        present = windows.targets() == 1
        members = {label: np.flatnonzero(present[:, place]) for place, label in enumerate(windows.labels)}
        # A label is best shown alone.
        company = present.sum(axis=1)
        members = {c: rows[company[rows] == company[rows].min()] for c, rows in members.items() if len(rows)}
    typical = {}
    for name, rows in members.items():
        if len(rows):
            embeddings = model.embeddings[rows].astype(np.float32)
            typical[name] = windows.clips[rows[np.argmax(embeddings @ embeddings.mean(axis=0))]]
    return typical


def _scene_of_each(windows: LabelSet) -> list[str] | None:
    """Scenes are the classes where the labels say nothing more."""
    if not set(windows.labels) <= set(SCENE_LABELS):
        return None
    scenes = [scene for scene in true_scenes(windows) if scene]
    return scenes if len(scenes) == len(windows.clips) else None


def _label_class(clip: Clip) -> str:
    return SEVERAL_LABELS if len(clip.present) > 1 else next(iter(clip.present), NO_LABEL)
