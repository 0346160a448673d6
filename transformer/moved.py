"""Where things stood in an earlier release, so that programs and downloaded chapters find them."""

import sys
from importlib import import_module

_PIPELINE = ("fitting", "log", "run", "saving", "storage", "t5", "translator")
_COMMANDS = ("attention", "console", "evaluate", "inputs", "parser", "train", "translate")

MODULES = {  # the old path, and the module that it now names
    **{name: f"common.{name}" for name in ("checks", "devices", "special")},
    **{name: f"pipeline.{name}" for name in _PIPELINE},
    "commands": "cli",
    **{f"commands.{name}": f"cli.{name}" for name in _COMMANDS},
    **{f"model.{n}": f"variants.{n}" for n in ("alibi", "buckets", "rope", "transformer_xl")},
    "model.beam": "decoding.beam",
    "model.decoding": "decoding.generate",
    "model.schemes": "model.registry",
    **{f"show.{name}": f"workbook.{name}" for name in ("clinic", "mistakes", "patients")},
    "show.hooks": "probes.hooks",
    **{f"training.{name}": f"pipeline.{name}" for name in ("checkpoint", "plan", "progress")},
    "training.metrics": "data.metrics",
}

NAMES = {  # a module, the names that it no longer defines, and the module that does
    ("model.masks", "check_mask"): "model.checks",
    ("model.norms", "BatchNorm RMSNorm"): "variants.norms",
    ("model.norms", "NORMS"): "model.registry",
    ("model.positions", "LearnedPositions"): "variants.learned",
    ("model.scores", "AdditiveScore MultiplicativeScore check_dot_score"): "variants.scores",
    ("model.scores", "SCORES"): "model.registry",
    ("storage", "write_atomically"): "common.writing",
    ("training.loss", "disagreement"): "training.consistency",
    ("training.plan", "TOKENS learn_vocabulary"): "pipeline.tokens",
}


def install() -> None:
    """Make each old path a second name of the same module, so that patching one patches both."""
    for old, new in MODULES.items():
        parent, _, child = f"transformer.{old}".rpartition(".")
        module = sys.modules[f"{parent}.{child}"] = import_module(f"transformer.{new}")
        setattr(import_module(parent), child, module)
    for (old, names), new in NAMES.items():
        for name in names.split():
            thing = getattr(import_module(f"transformer.{new}"), name)
            setattr(import_module(f"transformer.{old}"), name, thing)
