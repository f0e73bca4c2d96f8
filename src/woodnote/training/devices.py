"""Where training runs, and in what precision."""

import os
from dataclasses import dataclass
from typing import Self

import torch

from woodnote.errors import WoodnoteError

_MAX_WORKERS = 8


@dataclass(frozen=True)
class Hardware:
    """A torch device, and the number of processes that prepare batches for it."""

    device: torch.device
    workers: int

    @classmethod
    def choose(cls, device: str | None = None, workers: int | None = None) -> Self:
        """By default CUDA, else Apple's MPS, else the CPU, whose cores are then best left to the network."""
        present = ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
        if torch.cuda.is_available():
            present = ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count())), *present]
        device = present[0] if device is None else device
        if device not in present:
            raise WoodnoteError(
                f"PyTorch finds no device {device!r} here. Choose from: {', '.join(present)}."
            )
        if workers is None:
            workers = 0 if device == "cpu" else min((os.cpu_count() or 1) - 1, _MAX_WORKERS)
        if workers < 0:
            raise WoodnoteError(f"`workers=` must be 0 or more, not {workers}.")
        return cls(torch.device(device), workers)

    @property
    def name(self) -> str:
        return (
            torch.cuda.get_device_name(self.device)
            if self.device.type == "cuda"
            else self.device.type.upper()
        )

    @property
    def memory_format(self) -> torch.memory_format:
        """Channels last is the faster layout for cuDNN and oneDNN."""
        return torch.contiguous_format if self.device.type == "mps" else torch.channels_last

    def mixed_precision(self) -> torch.autocast:
        """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return torch.autocast("cuda", torch.bfloat16, enabled=native)
        native = self.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
        return torch.autocast("cpu", torch.bfloat16, enabled=native)
