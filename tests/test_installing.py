"""The scripts that install, on a project that is quick to install. `scripts/check-lock` checks the real lock."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.harness.samples import write_files

ROOT = Path(__file__).parents[1]
PROJECT = b"""
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "tiny"
version = "1"
dependencies = ["six"]
optional-dependencies.dev = ["iniconfig"]
scripts.care = "tiny:main"
"""
COMMAND = b"""
import importlib.util, sys, six
def main():
    print(six.__version__, bool(importlib.util.find_spec("iniconfig")), *sys.argv[1:])
    return 3
"""


@pytest.mark.skipif(not (ROOT / ".uv").exists(), reason="scripts/setup has not installed uv")
def test_the_command_installs_locked_releases_and_no_test_tools_unless_they_are_there(tmp_path):
    def run(script, *arguments):
        command = [sys.executable, tmp_path / "scripts" / script, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        return done.returncode, done.stdout.strip(), "Installing" in done.stderr

    environment = os.environ | {"PYTHON": sys.executable, "PYTHONSAFEPATH": ""}  # A launcher sets the second.
    files = {"pyproject.toml": PROJECT, "tiny/__init__.py": COMMAND, "requirements.lock": b"six==1.16.0\niniconfig\n"}
    shutil.copytree(ROOT / "scripts", write_files(tmp_path, files) / "scripts")
    (tmp_path / ".uv").symlink_to(ROOT / ".uv")
    assert run("care", "a b") == (3, "1.16.0 False a b", True)
    assert run("care") == (3, "1.16.0 False", False)
    write_files(tmp_path, {"requirements.lock": b"six==1.17.0\n"})
    assert run("setup") == (0, "", True)
    assert run("care") == (3, "1.17.0 True", False)


def test_the_lock_is_checked_for_each_system_that_the_manual_names(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    systems = runpy.run_path(str(ROOT / "scripts/check-lock"))["SYSTEMS"]
    section = (ROOT / "docs/guides/install.md").read_text().split("## Systems")[1].split("##")[0]
    assert [line.split("|")[1].strip() for line in section.splitlines() if line.startswith("| ")][1:] == list(systems)
