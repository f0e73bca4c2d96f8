"""How well models do on labelled audio, and how far two people's labels agree."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from woodnote.annotations.clips import LabelSet
from woodnote.annotations.formats.columns import MIN_CONFIDENCE
from woodnote.annotations.read import read_labels
from woodnote.annotations.summary import summary_lines
from woodnote.errors import WoodnoteError
from woodnote.evaluation.agreement import compare_labels
from woodnote.evaluation.evaluation import Evaluation, counts_table, model_tables
from woodnote.evaluation.folder import PAGE, check_folder, write_tables
from woodnote.evaluation.projection import MIN_POINTS, choose_projection
from woodnote.evaluation.scoring import answering_columns, score_clips
from woodnote.evaluation.splits import check_seed
from woodnote.model.file import load_model
from woodnote.model.model import Model
from woodnote.recordings.discovery import storable
from woodnote.reporting.models.page import write_evaluation_page

_log = logging.getLogger(__name__)

GivenModel = Model | PathLike[str] | str


def evaluate(
    labels: str | Path,
    out: str | Path,
    *,
    model: GivenModel | Sequence[GivenModel] = (),
    second: str | Path | None = None,
    complete: bool = False,
    label_column: str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    projection: str | None = None,
    seed: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Score one or several model files on `labels`, and write a page and CSV tables to the folder `out`.

    Parameters
    ----------
    labels
        A labels file from `review`, or annotations in any form of docs/labels.md.
    out
        The folder for the page and the tables.
    model
        A `Model` or a model file, or several. The bundled model is the default, and "bundled" among others.
    second
        Another person's labels of the same audio, to see how far the two agree.
    complete, label_column, min_confidence
        How the labels are read, as in `adapt`.
    projection
        How the embeddings are drawn: "umap", "tsne" or "pca". By default, the first that is installed.
    seed
        The seed of the intervals and the projection.
    on_progress
        Called with the clips scored and the clips in all.

    Examples
    --------
    >>> woodnote.evaluate("labels.csv", "evaluation", projection="pca").page.name
    'evaluation.html'
    """
    labels, out = Path(labels).expanduser(), Path(out).expanduser()
    check_folder(out, [labels, *([Path(second)] if second else [])])
    check_seed(seed)
    projection = choose_projection(projection)
    models = _load_models([model] if isinstance(model, Model | PathLike | str) else model)
    read = partial(read_labels, complete=complete, label_column=label_column, min_confidence=min_confidence)
    label_set = read(labels)

    tables, others_problems = {}, []
    if second:
        others = read(second)
        others_problems = [f"In the second labels: {problem}" for problem in others.problems]
        tables["agreement"], tables["differences"] = compare_labels(label_set, others, seed)
    scored = []
    # Two people may be compared on species that no model knows yet.
    if any(answering_columns(each, label) for each in models.values() for label in label_set.labels):
        scored = score_clips(label_set, models, on_progress)
        label_set = scored[0].examples.windows
    elif model or not second:
        raise WoodnoteError(_nothing_to_score(labels, label_set, models))
    label_set = replace(label_set, problems=(*label_set.problems, *others_problems))
    for line in summary_lines(label_set):
        _log.info(line)
    if scored:
        if projection == "umap" and len(label_set.clips) >= MIN_POINTS:
            _log.info("Drawing the embeddings. UMAP can take a minute to start.")
        tables |= model_tables(scored, projection, seed)

    evaluation = Evaluation(out / PAGE, counts_table(label_set), **tables)
    settings = {"complete": complete, "label_column": label_column, "min_confidence": min_confidence}
    sources = {"labels": str(labels.resolve()), "second": second and str(Path(second).resolve())}
    write_tables(evaluation, {**sources, **settings, "seed": seed, "problems": label_set.problems})
    names = _distinct_names([labels, *([Path(second)] if second else [])])
    write_evaluation_page(evaluation, label_set, scored, *names)
    return evaluation


def _load_models(given: Sequence[GivenModel]) -> dict[str, Model]:
    chosen = list(
        dict.fromkeys(each if isinstance(each, Model) else Path(each) for each in given or ["bundled"])
    )
    paths = [Path(each.name) if isinstance(each, Model) else each for each in chosen]
    names = _distinct_names(paths)
    names = [name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)]
    return dict(zip(names, map(load_model, chosen), strict=True))


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, or its path as given where two share a name."""
    names = [path.name or path.resolve().name for path in paths]
    uses = Counter(names)
    return [storable(name if uses[name] == 1 else str(path)) for name, path in zip(names, paths, strict=True)]


def _nothing_to_score(labels: Path, label_set: LabelSet, models: dict[str, Model]) -> str:
    known = dict.fromkeys(label for model in models.values() for label in model.labels)
    return (
        f"No model knows any label of {labels} ({', '.join(label_set.labels[:20])}): they know "
        f"{', '.join(list(known)[:30])}. Use those names, or fit a model to yours with `woodnote adapt` and "
        "give it with `model=`."
    )
