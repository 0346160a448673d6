"""Choosing where to compute."""

import torch


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The device asked for, if it exists; with `None`, CUDA, else Apple's MPS, else the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = str(present[0] if device is None else device).partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise ValueError(f"there is no device {str(device)!r} here; found {', '.join(present)}")
    return torch.device(kind, int(index)) if index else torch.device(kind)
