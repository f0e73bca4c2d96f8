"""From labels to examples, saying on the way what they hold and what is left out."""

import logging

from woodnote.annotations.clips import LabelSet
from woodnote.annotations.summary import summary_lines
from woodnote.errors import WoodnoteError
from woodnote.training.examples import ClipAudio, Examples, Split
from woodnote.training.recipes import Recipe
from woodnote.training.tasks import Task

_log = logging.getLogger(__name__)


NOTHING_HELD_OUT = (
    "No recording or group can be spared to score on. Label each class in a second recording, or pass "
    "`split='clip'`, whose scores are too kind."
)


def training_examples(label_set: LabelSet, recipe: Recipe, split: Split) -> tuple[Examples, Examples]:
    """The clips to train on, and those held out."""
    audio = _read(label_set)
    task = recipe.task.of(audio.label_set)
    _log.info(f"The model's labels: {', '.join(task.labels)}.")
    if unused := [label for label in audio.label_set.labels if label not in task.labels]:
        _log.info(f"Not outputs of the model: {', '.join(unused)}. {task.scope}")
    training, held_out = split.divide(_known(audio, task))
    _log.info(f"Training on {len(training):,} clips, with {len(held_out):,} held out by {split.by}:")
    for name, trained, held in zip(task.classes, training.class_counts, held_out.class_counts, strict=True):
        _log.info(f"  {name}: {trained:,} to train on, {held:,} held out")
    if split.share and not held_out:
        _log.info(NOTHING_HELD_OUT)
    return training, held_out


def examples_to_test(label_set: LabelSet, task: Task, *, seen: LabelSet) -> Examples:
    """Clips from another period or place than `seen`."""
    _log.info("The test clips:")
    examples = _known(_read(label_set.respelled(task.labels)), task)
    if not len(examples):
        raise WoodnoteError(
            f"No test clip has the labels to be scored by ({', '.join(task.labels)}). Label the test "
            "clips as the training clips are, or leave out `test=`."
        )
    if both := {clip.path for clip in examples.label_set.clips} & {clip.path for clip in seen.clips}:
        _log.info(f"{len(both):,} test recordings, such as {min(both)}, are in LABELS too, which flatters.")
    return examples


def _read(label_set: LabelSet) -> ClipAudio:
    audio = ClipAudio.read(label_set)
    for line in summary_lines(audio.label_set):
        _log.info(line)
    return audio


def _known(audio: ClipAudio, task: Task) -> Examples:
    examples = audio.examples(task)
    if unknown := len(audio.spans) - len(examples):
        _log.info(f"Left out: {unknown:,} clips whose labels are too little known.")
    return examples
