"""Each experiment runs, at its smallest, and writes its table and figure."""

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


@pytest.mark.parametrize(
    ("script", "sets", "tables", "figures"),
    [
        (
            "ucr",
            ["ItalyPowerDemand", "SonyAIBORobotSurface2"],
            {"ucr": 5, "ucr_traditional": 9, "ucr_deep": 6, "ucr_recent": 10},
            ["ucr_traditional", "ucr_deep", "ucr_recent"],
        ),
        ("ablation", ["MoteStrain"], {"ablation": 8}, ["ablation"]),
        ("noise", ["Coffee"], {"noise": 4}, ["noise"]),
        ("scarce", ["Coffee", "Beef"], {"scarce": 1}, []),
        ("feature_maps", ["Lightning2"], {"feature_maps": 3}, ["feature_maps"]),
        ("operations", ["ItalyPowerDemand"], {"operations": 4}, []),
    ],
)
def test_quick_mode_of_mtsnn(shared, tmp_path, script, sets, tables, figures):
    command = [sys.executable, "-m", f"experiments.mtsnn.{script}", shared / "ucr", "--quick"]
    command += ["--out", tmp_path, "--workers", "1", "--sets", *sets]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    for name, rows in tables.items():
        text = (tmp_path / "quick" / f"{name}.md").read_text()
        assert len(text.splitlines()) == 2 + rows and "nan" not in text
    for name in figures:
        assert imread(tmp_path / "quick" / f"{name}.png").std() > 0.05
