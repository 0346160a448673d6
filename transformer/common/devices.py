"""Choosing where to compute."""

import warnings

import torch


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The device asked for, if it works; with `None`, CUDA, else Apple's MPS, else the CPU."""
    if str(device) == "cpu":
        return torch.device("cpu")  # merely looking for CUDA warns if the driver is old
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = str(present[0] if device is None else device).partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise ValueError(f"there is no device {str(device)!r} here; found {', '.join(present)}")
    chosen = torch.device(kind, int(index)) if index else torch.device(kind)
    try:
        # A GPU is "available" even if this build of PyTorch has no kernels for it.
        torch.ones(1, device=chosen).add(1).item()
    except Exception as error:  # PyTorch's errors on starting a device share no other base
        cause = str(error).partition("\n")[0]
        problem = f"PyTorch {torch.__version__} cannot compute on {chosen} here ({cause})"
        if device is not None:
            raise ValueError(f"{problem}; choose the device 'cpu'") from error
        warnings.warn(f"{problem}, so the CPU is used", stacklevel=2)
        return torch.device("cpu")
    return chosen
