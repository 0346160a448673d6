"""Make .venv, or bring it up to date. Every target of the Makefile that needs it runs this first.

It runs before anything is installed, and must be able to tell Python 3.6 that it is too old.
"""

import argparse
import hashlib
import platform
import shutil
import subprocess
import sys
import time
from pathlib import Path

OLDEST = (3, 11)
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
VENV = Path(".venv")
PYTHON = str(VENV / "bin/python")
STAMP = VENV / "installed"
ADVICE = "Name one from 3.11 to 3.14, as in: make book PYTHON=python3.12"
CUDA_NOTE = """
On Linux, PyTorch comes with several gigabytes of CUDA, which the book does not use.
For the much smaller CPU build, press Ctrl-C and add TORCH=cpu, as in: make book TORCH=cpu
"""


def ask(*command: str) -> str:
    """What a command prints, or nothing if it fails."""
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL).decode().strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def fault(any_python: bool) -> str:
    """Why .venv cannot be used, or nothing if it can."""
    version = ask(PYTHON, "-c", "import platform; print(platform.python_version())")
    # A script names its interpreter by its full path, so pip fails in a folder that was moved.
    if not version or not ask(str(VENV / "bin/pip"), "--version"):
        return "its Python or its pip does not run"
    too_old = tuple(map(int, version.split(".")[:2])) < OLDEST
    if too_old or not (any_python or version == platform.python_version()):
        return f"it has Python {version}"
    return ""


def create(reason: str) -> None:
    if sys.version_info < OLDEST:
        sys.exit(f"Python {platform.python_version()} is too old for this project. {ADVICE}")
    python = str(Path(sys.executable).resolve())  # which may be a link inside the bad .venv
    if VENV.is_symlink() or VENV.is_file():
        VENV.unlink()
    elif VENV.exists():
        print(f"Making .venv again, because {reason}.", flush=True)
        shutil.rmtree(VENV)
    if subprocess.call([python, "-m", "venv", str(VENV)]):
        sys.exit("Could not make .venv.")


def pip_install(*arguments: str) -> None:
    if subprocess.call([PYTHON, "-m", "pip", "install", *arguments]):
        sys.exit(f"pip failed, and says why above. Is the Python too new? {ADVICE}")


def install(cpu: bool) -> None:
    has_torch = any(VENV.glob("lib/*/site-packages/torch"))
    if cpu:
        pins = Path("requirements.txt").read_text(encoding="utf-8").split()
        [torch] = [pin for pin in pins if pin.startswith("torch==")]
        pip_install("--no-deps", "--index-url", CPU_INDEX, torch)
    elif sys.platform == "linux" and not has_torch:
        print(CUDA_NOTE, flush=True)
        if sys.stdout.isatty():
            time.sleep(10)  # or pip scrolls it away unread
    pip_install("-r", "requirements.txt")
    pip_install("--no-deps", "-e", ".")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--any-python", action="store_true", help="keep another version's .venv")
    parser.add_argument("--torch", choices=["default", "cpu"], default="default")
    options = parser.parse_args()

    reason = fault(options.any_python)
    if reason:
        create(reason)
    wanted = Path("requirements.txt").read_bytes() + Path("pyproject.toml").read_bytes()
    digest = hashlib.sha256(wanted).hexdigest()
    if not STAMP.exists() or STAMP.read_text(encoding="utf-8") != digest:
        install(options.torch == "cpu")
        STAMP.write_text(digest, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
