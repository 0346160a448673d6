"""Tensors to a versioned file, and back with clear errors."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

FORMAT_VERSION = 1


def pack(tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> bytes:
    """The bytes of a safetensors file, with the format version and `notes` in its header."""
    from safetensors.torch import save

    header = json.dumps({"format_version": FORMAT_VERSION, **notes})
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(tensors, {"transformer": header})


def unpack(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the notes of a file that `pack` made."""
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing")
    try:
        with safe_open(path, framework="pt") as file:
            notes = json.loads((file.metadata() or {}).get("transformer", "{}"))
            check_version(notes, path)
            # Copies, so that the file is not left mapped when the next save replaces it.
            return {name: file.get_tensor(name).clone() for name in file.keys()}, notes
    except (SafetensorError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is truncated or damaged ({error})") from error


def check_version(notes: Any, path: Path) -> None:
    """Refuse a file from another program, or from a later release of this one."""
    version = notes.get("format_version") if isinstance(notes, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{path} has no format version, so this package did not write it")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than this release's {FORMAT_VERSION}; "
            "upgrade the package"
        )


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The model's own tensors by name. A tied matrix appears once, under its first name."""
    return dict(model.named_parameters()) | dict(model.named_buffers())


def load_weights(model: nn.Module, tensors: Mapping[str, Tensor], origin: object) -> None:
    """Copy tensors into the model, which keeps its own precision, device and ties."""
    weights = weights_of(model)
    for name in sorted({*weights, *tensors}):
        found, wanted = (
            tuple(t[name].shape) if name in t else "absent" for t in (tensors, weights)
        )
        if found != wanted:
            raise ValueError(f"{origin} does not match the config: {name} is {found}, not {wanted}")
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(tensors[name])
