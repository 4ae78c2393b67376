"""Runs each page's examples in order, in one folder, and follows its links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from cortex_sim.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}


def pages(holding):
    return [pytest.param(page, id=page.name) for page, text in PAGES.items() if holding in text]


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": {**os.environ, "PATH": path}}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, "warning" in done.stderr.lower()) == (0, False), done.stderr
    return done.stdout


@pytest.mark.parametrize("page", pages("```python"))
def test_examples_run_and_print(page, tmp_path):
    """Only the tutorial's commands run: those of other pages need the reader's files or a GPU."""
    kinds = "python|sh" if page.stem == "tutorial" else "python"
    output = ""
    for kind, code in re.findall(rf"```({kinds})\n(.*?)```", PAGES[page], re.DOTALL):
        output += run(
            [sys.executable, "-c", code] if kind == "python" else ["sh", "-ec", code], tmp_path
        )
    assert output
    if page.stem == "tutorial":
        assert "walk\nrun\n" * 15 in output
        assert output.endswith("left\tnew/left.gif\nright\tnew/right.gif\n")


@pytest.mark.parametrize("page", pages("\ncortex-sim "))
def test_commands_and_their_options_exist(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r"^cortex-sim (\w+)(.*)", PAGES[page], re.MULTILINE):
        known = {option for each in commands[name].params for option in each.opts}
        assert set(re.findall(r"--[\w-]+", rest.partition("#")[0])) <= known


@pytest.mark.parametrize("page", pages("]("))
def test_links_lead_somewhere(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists()
        if section:
            titles = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", k).lower().replace(" ", "-") for k in titles]
