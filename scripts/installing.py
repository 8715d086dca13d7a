"""Makes .venv match requirements.lock. It needs only the standard library, on any system."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INPUTS = ("requirements.lock", "pyproject.toml")


def program(environment, name):
    return str(ROOT / environment / ("Scripts" if os.name == "nt" else "bin") / name)


def uv(*arguments):
    """Runs uv, which is installed on first use."""
    if not list((ROOT / ".uv").glob("*/uv*")):
        _run(sys.executable, "-m", "venv", "--clear", ".uv")
        _run(program(".uv", "python"), "-m", "pip", "install", "--quiet", "uv")
    _run(program(".uv", "uv"), "--quiet", *arguments)


def _run(*command):
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)


def install(test_tools):
    """Does nothing when .venv is up to date. Once it has the test tools, it keeps them."""
    python = os.environ.get("PYTHON") or (ROOT / ".python-version").read_text().strip()
    stamp = ROOT / ".venv" / "installed"
    found = stamp.read_text(encoding="utf-8").splitlines() if stamp.exists() else []
    digest = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in INPUTS)).hexdigest()
    package = ".[dev]" if test_tools or ".[dev]" in found else "."
    if found == (wanted := [str(ROOT), python, digest, package]):
        return
    print("Installing CARE into .venv; the first time, this downloads PyTorch.", file=sys.stderr, flush=True)
    if found[:2] != wanted[:2]:
        uv("venv", "--clear", "--no-project", "--python", python, ".venv")  # uv finds that Python, or downloads it.
    locked = "--constraints", "requirements.lock", "--editable", package
    uv("pip", "install", "--compile-bytecode", "--python", ".venv", *locked)
    stamp.write_text("\n".join(wanted), encoding="utf-8")
