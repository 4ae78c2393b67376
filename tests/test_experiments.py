"""Each experiment on the column runs, at its smallest, and writes its table and figure."""

import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread


@pytest.mark.parametrize(
    ("script", "name", "chosen", "rows"),
    [
        ("encoder_gallery", "gallery", None, 16),
        ("column_forgetting", "forgetting", None, 5),
        ("column_bias", "bias", None, 12),
        ("column_rules", "rules", "Amazon", 4),
        ("column_encoders", "encoders", "ItalyPowerDemand", 1),
        ("column_stdp", "stdp", "ItalyPowerDemand", 1),
        ("hybrid_accuracy", "hybrid", "Amazon", 1),
    ],
)
def test_script(request, tmp_path, script, name, chosen, rows):
    command = [sys.executable, "-m", f"experiments.{script}", "--seeds", "9", "--out", tmp_path]
    if chosen:
        command += [request.getfixturevalue("shared"), "--sets", chosen]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    assert len((tmp_path / f"{name}.md").read_text().splitlines()) == 2 + rows
    assert imread(tmp_path / f"{name}.png").std() > 0.05
