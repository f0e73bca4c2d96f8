"""The optimisation loop that teachers and the student share."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

from woodnote.storage import replacing

_WEIGHT_DECAY = 0.03
_WARM_UP_STEPS = 100
_CHECKPOINT_EVERY_S = 120


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal (Jordan and others, 2024). torch's takes only matrices."""

    def __init__(self, weights: Iterable[Tensor], lr: Tensor) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].mul_(0.95).add_(weight.grad)
            step = weight.grad.add(momentum, alpha=0.95).bfloat16().reshape(len(weight), -1)
            step = _orthogonal(step) if step.shape[0] <= step.shape[1] else _orthogonal(step.T).T
            # Scaled to the size of AdamW's steps, so that one learning rate serves both.
            step = step.reshape(weight.shape) * (0.2 * max(step.shape) ** 0.5)
            weight.sub_((step + _WEIGHT_DECAY * weight) * group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz iterations."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix


def recorded(work: Callable[[], Tensor], device: torch.device) -> Callable[[], Tensor]:
    """On a GPU, `work` as a CUDA graph: launching its hundreds of small kernels takes longer than they do."""
    if device.type != "cuda":
        return work
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def optimise(
    modules: nn.Module,
    loss: Callable[[], Tensor],
    *,
    steps: int,
    max_minutes: float,
    learning_rate: float,
    checkpoint: Path,
    by_muon: list[Tensor],
    before_step: Callable[[int], None] = lambda step: None,
) -> int:
    """Train until the steps or minutes run out, at a rate that falls to zero. Returns the steps done."""
    device = next(modules.parameters()).device
    rate = torch.tensor(1e-6, device=device)
    rest = [weight for weight in modules.parameters() if all(weight is not other for other in by_muon)]
    groups = [
        {"params": [weight for weight in rest if weight.ndim > 1], "weight_decay": _WEIGHT_DECAY},
        {"params": [weight for weight in rest if weight.ndim == 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, rate, (0.9, 0.98), fused=True, capturable=device.type == "cuda")
    optimisers = [adam, Muon(by_muon, rate)] if by_muon else [adam]
    first, spent_s = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device)
        modules.load_state_dict(saved["weights"])
        first, spent_s = saved["step"], saved["spent_s"]

    def take_step() -> Tensor:
        modules.zero_grad()
        value = loss()
        value.backward()
        for optimiser in optimisers:
            optimiser.step()
        return value.detach()

    started = saved_at = time.monotonic()
    take_step = recorded(take_step, device)
    for step in range(first, steps):
        elapsed_s = spent_s + time.monotonic() - started
        progress = max(step / steps, elapsed_s / 60 / max_minutes)
        if progress >= 1:
            return step
        # A resumed run warms up again, which rebuilds the optimisers' running means.
        rate.fill_(learning_rate * min((step - first + 1) / _WARM_UP_STEPS, 1) * (1 - progress))
        before_step(step)
        value = take_step()
        if step % 10 == 0 and not value.isfinite():
            raise SystemExit(f"The loss is not finite at step {step}.")
        if time.monotonic() - saved_at > _CHECKPOINT_EVERY_S:
            print(f"{checkpoint.stem}: {progress:.0%}, step {step}, loss {value:.3f}", flush=True)
            with replacing(checkpoint) as partial:
                torch.save({"weights": modules.state_dict(), "step": step, "spent_s": elapsed_s}, partial)
            saved_at = time.monotonic()
    return steps
