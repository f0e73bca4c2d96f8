"""Train the bundled model's teachers and its network. README.md gives the order of the stages."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from corpus import OUTPUTS, load_sounds, read_rows
from optimise import optimise, recorded
from teacher import TEACHERS, Teacher
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity

from woodnote.model.front_end import FrontEnd
from woodnote.training.soundscapes.bank import Bank, Sound
from woodnote.training.soundscapes.mixer import Mixer, Mixes
from woodnote.training.soundscapes.network import FEATURES, SoundscapeNetwork

FRONT_END = FrontEnd()
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
VERSIONS = 10
# Teachers cost more than the student, so it sees each mix that they have scored about this often.
REPLAYS = 6
REPLAY_BATCHES = 400
# The weight of the known labels beside the teachers' scores.
KNOWN_SHARE = 0.25

half_precision = partial(torch.autocast, DEVICE.type, torch.bfloat16, cache_enabled=False)


def prepare(corpus: Path, work: Path) -> None:
    rows = read_rows(corpus, "train")
    with ProcessPoolExecutor(initializer=torch.set_num_threads, initargs=(1,)) as pool:
        mapper = partial(pool.map, chunksize=8)
        sounds = load_sounds(corpus, rows, mapper)
        bank = Bank.build(sounds, FRONT_END, versions=VERSIONS, mapper=mapper)
    described = [replace(sound, samples=np.empty(0, np.float32)) for sound in sounds]
    work.mkdir(parents=True, exist_ok=True)
    torch.save({"bank": bank, "sounds": described, "rows": rows}, work / "bank.pt")


def load_mixer(work: Path, without: list[str]) -> Mixer:
    """`without` names source classes, or the paths of clips, that are never drawn."""
    prepared = torch.load(work / "bank.pt", weights_only=False, mmap=True)
    sounds: list[Sound] = prepared["sounds"]
    for index, row in enumerate(prepared["rows"]):
        if row["source_class"] in without or row["path"] in without:
            sounds[index] = replace(sounds[index], source_weight=0, bed_weight=0)
    return Mixer(sounds, prepared["bank"].to(DEVICE), FRONT_END)


def load_network(path: Path) -> nn.Module:
    saved = torch.load(path, "cpu")
    if saved["teacher"]:
        network: nn.Module = Teacher(saved["teacher"], len(OUTPUTS), pretrained=False)
    else:
        network = SoundscapeNetwork(FRONT_END.bands, len(OUTPUTS))
    network.load_state_dict(saved["weights"])
    return network.to(DEVICE, memory_format=torch.channels_last).eval()


def kind_loss(logits: Tensor, kinds: Tensor) -> Tensor:
    """Naming species and classes keeps in the features what `adapt` and novelty need."""
    return -0.04 * ((logits.float().log_softmax(1) * kinds).sum(1) / kinds.sum(1).clamp(min=1)).mean()


class Lessons:
    """The latest mixes, with the teachers' scores and the first teacher's pooled features."""

    def __init__(self, mixer: Mixer, teachers: list[nn.Module], batch: int) -> None:
        self.mixer, self.teachers, self.batch = mixer, teachers, batch
        self.columns = [
            column.new_zeros(REPLAY_BATCHES * batch, *column.shape[1:])
            for column in self._teach(mixer.mix(batch))
        ]
        self.written = torch.zeros((), dtype=torch.long, device=DEVICE)
        self.add = recorded(self._add, DEVICE)
        self.add()

    def draw(self) -> list[Tensor]:
        held = self.written.clamp(max=len(self.columns[0]))
        rows = torch.randint(2**40, (self.batch,), device=DEVICE) % held
        return [column[rows] for column in self.columns]

    def _add(self) -> Tensor:
        rows = (self.written + torch.arange(self.batch, device=DEVICE)) % len(self.columns[0])
        for column, fresh in zip(self.columns, self._teach(self.mixer.mix(self.batch)), strict=True):
            column[rows] = fresh
        return self.written.add_(self.batch)

    @torch.no_grad()
    def _teach(self, mixes: Mixes) -> list[Tensor]:
        with half_precision():
            logits, _, pooled = zip(
                *(teacher.with_pooled(mixes.mel) for teacher in self.teachers), strict=True
            )
        taught = torch.stack(logits).float().mean(0).sigmoid()
        # The teachers never heard the distant bells, so those mixes keep their known labels.
        known_share = mixes.kinds[:, -1:].clamp(min=KNOWN_SHARE)
        targets = taught.lerp(mixes.targets, known_share * mixes.certainty)
        standard = (pooled[0] - pooled[0].mean(0)) / (pooled[0].std(0) + 1e-3)
        return [mixes.mel.bfloat16(), targets, mixes.kinds.bfloat16(), standard.bfloat16()]


def train(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    mixer, batch = load_mixer(options.work, options.without), options.batch
    kind_head = nn.Linear(FEATURES, mixer.kind_count)

    if options.stage == "teacher":
        network: nn.Module = Teacher(options.network, len(OUTPUTS), pretrained=True)
        modules, settings = nn.ModuleList([network, kind_head]), {"learning_rate": 0.002, "by_muon": []}

        def loss() -> Tensor:
            mixes = mixer.mix(batch)
            with half_precision():
                logits, features = network(mixes.mel)
                labels = binary_cross_entropy_with_logits(logits.float(), mixes.targets, mixes.certainty)
                return labels + kind_loss(kind_head(features), mixes.kinds)
    else:
        network = SoundscapeNetwork(FRONT_END.bands, len(OUTPUTS))
        lessons = Lessons(mixer, [load_network(path) for path in options.teachers], batch)
        imitation_head = nn.Linear(FEATURES, lessons.columns[-1].shape[1])
        modules = nn.ModuleList([network, kind_head, imitation_head])
        # Neither the first layer nor the last: Muon is for those between.
        hidden = [weight for weight in network.parameters() if weight.ndim > 1][1:-1]
        settings = {
            "learning_rate": 0.004,
            "by_muon": hidden,
            "before_step": lambda step: step % REPLAYS or lessons.add(),
        }

        def loss() -> Tensor:
            mel, targets, kinds, pooled = lessons.draw()
            with half_precision():
                logits, features = network(mel.float())
                imitation = 1 - cosine_similarity(imitation_head(features).float(), pooled.float()).mean()
                labels = binary_cross_entropy_with_logits(logits.float(), targets)
                return labels + 0.15 * imitation + kind_loss(kind_head(features), kinds) / 4

    modules.to(DEVICE, memory_format=torch.channels_last)
    checkpoint = options.out.with_suffix(".checkpoint")
    steps = math.ceil(options.examples / batch)
    done = optimise(
        modules, loss, steps=steps, max_minutes=options.minutes, checkpoint=checkpoint, **settings
    )
    teacher = options.network if options.stage == "teacher" else None
    torch.save(
        {"teacher": teacher, "weights": network.cpu().state_dict(), "examples": done * batch}, options.out
    )
    checkpoint.unlink(missing_ok=True)
    print(f"{options.out}: {done * batch:,} examples")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    stages = parser.add_subparsers(dest="stage", required=True)
    preparing, teaching, learning = (stages.add_parser(name) for name in ("prepare", "teacher", "student"))
    preparing.add_argument("corpus", type=Path)
    teaching.add_argument("network", choices=TEACHERS)
    learning.add_argument("teachers", type=Path, nargs="+")
    for stage in (preparing, teaching, learning):
        stage.add_argument("--work", type=Path, required=True, help="folder of the prepared sounds")
    for stage in (teaching, learning):
        stage.add_argument("--out", type=Path, required=True)
        stage.add_argument("--examples", type=int, required=True)
        stage.add_argument("--minutes", type=float, default=math.inf, help="finish early, by this time")
        stage.add_argument("--batch", type=int, default=256)
        stage.add_argument("--seed", type=int, default=0)
        stage.add_argument(
            "--without", nargs="*", default=[], help="source classes or clip paths to hold out"
        )
    options = parser.parse_args()
    if options.stage == "prepare":
        prepare(options.corpus, options.work)
    else:
        train(options)


if __name__ == "__main__":
    main()
