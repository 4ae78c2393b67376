import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from matplotlib.image import imread
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import cortex_sim
from cortex_sim.analysis import Recording
from experiments import clips


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, **environment):
        command = [Path(sys.executable).with_name("cortex-sim"), *map(str, arguments)]
        env = {**os.environ, **environment}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def data(tmp_path, reviews):
    path = tmp_path / "my reviews.tsv"
    path.write_text("".join(f"{x}\t{y}\n" for x, y in zip(*reviews, strict=True)))
    return path


def test_demo_learns_digits_and_draws(cli, tmp_path):
    result = json.loads(cli("demo", "--json", "--out", "a/b").stdout)
    assert result["accuracy"] >= 0.9
    for name in ("raster", "learning_curve"):
        assert imread(tmp_path / result[name]).std() > 0.05


def test_train_predict_evaluate(cli, data, tmp_path):
    earlier = tmp_path / "my reviews.cortex"
    earlier.write_text("an earlier model")
    done = cli("train", data, "--json")
    result = json.loads(done.stdout)
    assert "Learning" in done.stderr
    assert (result["n_train"], result["n_test"], result["accuracy"]) == (19, 5, 1)
    assert earlier.read_text() == "an earlier model"

    (tmp_path / "new.txt").write_text("Oh, how lovely\nawful\nzzz\n")
    done = cli("predict", result["model"], "new.txt")
    assert done.stdout.splitlines()[:2] == ["good", "bad"]
    assert done.stderr.startswith("warning: 1 of 3 samples")
    assert json.loads(cli("evaluate", result["model"], data, "--json").stdout)["accuracy"] == 1


@pytest.mark.parametrize(
    ("content", "options", "environment", "cause"),
    [
        ("", [], {}, "is empty"),
        ("a b\t1\nc d\t1\n", [], {}, "only one class"),
        ("a b\t1\nc d\tNaN\n", [], {}, "line 2 has no label"),
        ("just one\nand another\n", [], {}, "has no labels"),
        ("a b\t1\nc d\t0\n", ["--holdout", "0.2"], {}, "too few samples"),
        (None, ["--test", "missing.tsv"], {}, "missing.tsv: No such file"),
        (None, ["--rule", "best"], {}, "'rule' parameter"),
        (None, [], {"CXX": "no-such-compiler"}, "no C++ compiler"),
        (None, ["--out", "my reviews.tsv"], {}, "would overwrite the data"),
        (None, ["--out", "no/folder"], {}, "folder is missing"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_model(
    cli, data, content, options, environment, cause
):
    if content is not None:
        data.write_text(content)
    model = data.with_name("model")
    model.write_text("good")
    done = cli("train", data, "--out", model, *options, **environment)
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert cause in line
    assert model.read_text() == "good"


def test_a_truncated_model_and_foreign_labels_get_one_line(cli, data, trained, tmp_path):
    model = tmp_path / "model"
    trained.save(model)
    (tmp_path / "other.tsv").write_text("great\t1\nawful\t0\n")
    [line] = cli("evaluate", model, "other.tsv").stderr.splitlines()
    assert "not trained on the labels ['0', '1']" in line
    model.write_bytes(model.read_bytes()[:500])
    [line] = cli("predict", model, data).stderr.splitlines()
    assert "cut short" in line


@pytest.fixture
def series(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = (50 + 30 * np.sin(np.arange(30) / (1 + 2 * y[:, None]) + rng.normal(size=(40, 1)))).round()
    np.savetxt(tmp_path / "series.tsv.gz", np.c_[y, X], delimiter="\t")
    np.savetxt(tmp_path / "new.csv", X[:4], fmt="%d", delimiter=",")
    return "series.tsv.gz"


@pytest.mark.parametrize(
    "options", [["--epochs", 20, "--timesteps", "3-2-1"], ["--model", "column"]]
)
def test_series_train_predict_evaluate(cli, series, options):
    done = cli("train", series, "--out", "model", *options)
    assert ("an MT-SNN" in done.stdout) == ("loss" in done.stderr) == ("column" not in options)
    assert cli("predict", "model", "new.csv").stdout.split() == ["0", "1", "0", "1"]
    assert json.loads(cli("evaluate", "model", series, "--json").stdout)["accuracy"] > 0.9
    [line] = cli("train", "new.csv", *options).stderr.splitlines()
    assert "has no labels" in line


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_training_resumes_after_a_signal(cli, series, tmp_path, stop):
    arguments = ["train", series, "--epochs", "100000", "--checkpoint", "state"]
    command = [Path(sys.executable).with_name("cortex-sim"), *arguments]

    def first_bar(process):
        text = b""
        while b"loss" not in text:
            text += process.stderr.read1() or pytest.fail(text.decode())
        return text.decode()

    for title in ("Learning", "Resuming"):
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
            try:
                bar = first_bar(process)
                while stop == signal.SIGKILL and not list(tmp_path.glob("state/*.checkpoint")):
                    time.sleep(0.1)
                process.send_signal(stop)
                last_words = process.communicate(timeout=120)[1].decode()
            finally:
                process.kill()
        assert title in bar
        assert ("will resume" in last_words) == (stop == signal.SIGINT)
    assert int(re.search(r"(\d+)/200000", bar)[1]) >= 50


def test_a_regression_file_and_a_foreign_option_get_one_line(cli, shared, series):
    [line] = cli("train", shared / "formats" / "Covid3Month_TEST.ts").stderr.splitlines()
    assert "regression file" in line
    assert "--rule does not apply to an MT-SNN" in cli("train", series, "--rule", "eq3").stderr


def test_too_little_data_to_hold_out_is_all_trained_on(cli, data):
    data.write_text("a b\t1\nc d\t0\n")
    done = cli("train", data, "--json")
    assert "warning: too few samples" in done.stderr
    assert json.loads(done.stdout)["n_train"] == 2


def test_help_imports_nothing_heavy(cli):
    done = cli("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "evaluate" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"brian2", "numpy", "sklearn", "torch"}


@pytest.mark.parametrize("name", ["imdb_labelled.txt", "amazon_cells_labelled.txt"])
def test_real_sentences_come_within_3_points_of_tf_idf(cli, shared, name):
    path = shared / "sentiment" / name
    X, y = cortex_sim.read_dataset(path)
    gaps = []
    for seed in range(3):
        X_train, X_test, y_train, y_test = train_test_split(
            X, y, test_size=0.2, stratify=y, random_state=seed
        )
        baseline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X_train, y_train)
        ours = json.loads(cli("train", path, "--seed", seed, "--json").stdout)["accuracy"]
        gaps.append(ours - baseline.score(X_test, y_test))
    assert np.mean(gaps) >= -0.03


@pytest.mark.parametrize("selection", ["", "set_device('cpp_standalone', directory='out')"])
def test_run_takes_an_unmodified_script(cli, tmp_path, selection):
    (tmp_path / "helper.py").write_text("SIZE = 3")
    (tmp_path / "my model.py").write_text(
        f"import sys, helper\nfrom brian2 import *\n{selection}\n"
        "G = NeuronGroup(helper.SIZE, 'dv/dt = 1/ms : 1', method='euler')\nrun(2*ms)\n"
        "if __name__ == '__main__':\n"
        "    print(type(get_device()).__name__, device.threads_used, G.v[:].sum().round(),"
        " sys.argv[1:])"
    )
    done = cli("run", "--threads", 2, "my model.py", "--help", "x")
    assert done.stdout == "CortexDevice 2 6.0 ['--help', 'x']\n"
    [line] = cli("run", "my model.py", CXX="no-such-compiler").stderr.splitlines()
    assert "no C++ compiler" in line


def test_run_shows_the_scripts_own_errors_and_exit_status(cli, tmp_path):
    (tmp_path / "bad.py").write_text("int('x')")
    (tmp_path / "exits.py").write_text("raise SystemExit(7)")
    assert 'bad.py", line 1' in cli("run", "bad.py").stderr
    assert cli("run", "exits.py").returncode == 7


def test_a_folder_of_clips(cli, tmp_path, write_video):
    for number, (frames, label) in enumerate(zip(*clips.flashes(8, 0), strict=True)):
        write_video(tmp_path / "my clips" / label / f"{number}.mp4", frames)
    (tmp_path / "my clips/left first/notes.txt").write_text("stray")
    assert cli("train", "my clips", "--holdout", 0).returncode == 0
    lines = cli("predict", "my clips.cortex", "my clips/right first").stdout.splitlines()
    assert lines == [f"right first\tmy clips/right first/{k}.mp4" for k in (1, 3, 5, 7)]
    assert "one folder for each class" in cli("train", "my clips/right first").stderr
    assert "MT-SNN takes time series" in cli("train", "my clips", "--model", "mtsnn").stderr


def test_a_hybrid_with_options_for_its_column(cli, data):
    options = "--model", "hybrid", "--encoder", "poisson", "--epochs", 5, "--out", "model"
    assert json.loads(cli("train", data, *options, "--json").stdout)["accuracy"] == 1
    assert json.loads(cli("evaluate", "model", data, "--json").stdout)["accuracy"] == 1


def test_microcircuit_saves_spikes_that_plot_draws(cli, tmp_path):
    options = ["--scale", 0.03, "--duration", 0.2, "--seed", 1, "--json"]
    first, again = (json.loads(cli("microcircuit", *options).stdout) for _ in range(2))
    assert again["recording"] == "microcircuit-2/spikes.cortex" != first["recording"]
    assert first["rates_hz"] == again["rates_hz"] and 1 < first["rates_hz"]["L4E"] < 10
    spikes = Recording.load(tmp_path / first["recording"]).spikes["L4E"]
    assert len(spikes) / spikes.size / 0.2 == pytest.approx(first["rates_hz"]["L4E"])
    done = cli("plot", first["recording"], "--kind", "activity", "--start", 0.6, "--json")
    for picture in (first["raster"], json.loads(done.stdout)["picture"]):
        assert imread(tmp_path / picture).std() > 0.05
    assert "no spikes" not in cli("plot", first["recording"], "--out", "x.svg").stderr
    assert "<svg" in (tmp_path / "x.svg").read_text()
    refused = cli("microcircuit", "--scale", 5, "--duration", 1e6)
    assert re.fullmatch(r"error: .* needs about [\d,.]+ GB of memory, and .*\n", refused.stderr)


def test_plot_draws_a_model(cli, data, trained, tmp_path):
    trained.save(tmp_path / "m.cortex")
    for kind in ("learning", "weights", "confusion", "raster"):
        assert cli("plot", "m.cortex", data, "--kind", kind).returncode == 0
        assert imread(tmp_path / f"m-{kind}.png").std() > 0.03
    assert "would overwrite" in cli("plot", "m.cortex", "--out", "m.cortex").stderr


def test_odd_paths_and_labels_that_look_like_formulas(cli, tmp_path, reviews):
    (folder := tmp_path / 'it\'s "my" $HOME; é').mkdir()
    labels = {"good": "=1+1", "bad": "@bad, très"}
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("Data")
    for sentence, label in zip(*reviews, strict=True):
        sheet.append([f"+{sentence}", labels[label]])
        sheet.cell(sheet.max_row, 2).data_type = "s"
    book.save(data := folder / "a b.xlsx")
    model, out, cache = folder / "m'", folder / 'p".csv', {"CORTEX_SIM_CACHE": str(folder / "c")}
    assert "--sheet" in cli("train", data).stderr
    assert "training sheet" in cli("train", data, "--sheet", 2, "--test", data).stderr
    assert cli("train", data, "--sheet", "data", "--out", model, **cache).returncode == 0
    done = cli("predict", model, data, "--sheet", 2, "--out", out, **cache)
    assert done.stdout.splitlines() == [labels[each] for each in reviews[1]]
    header, *rows = csv.reader(out.read_text(encoding="utf-8-sig").splitlines())
    assert header == ["sample", "prediction", "p(=1+1)", "p(@bad, très)"]
    assert [row[:2] for row in rows] == [
        [f"'+{x}", f"'{labels[y]}"] for x, y in zip(*reviews, strict=True)
    ]
    assert float(rows[0][2]) > 0.5 > float(rows[0][3])
    assert "would overwrite" in cli("predict", model, data, "--out", model).stderr


def test_run_takes_a_sweep_written_for_standalone_mode(cli, tmp_path):
    (tmp_path / "sweep.py").write_text(
        "from brian2 import *\nset_device('cpp_standalone')\n"
        "G = NeuronGroup(1, 'dv/dt = 1/ms : 1', method='euler')\nrun(2*ms)\n"
        "for v in (5, 1):\n    device.run(run_args={G.v: v})\n    print(G.v[0].round())"
    )
    assert cli("run", "sweep.py").stdout.split() == ["7.0", "3.0"]


def test_run_lets_a_script_use_a_pool_of_processes(cli, tmp_path):
    (tmp_path / "pool.py").write_text(
        "import multiprocessing\nfrom brian2 import *\n"
        "def end(k):\n    G = NeuronGroup(1, 'dv/dt = k/ms : 1', method='euler')\n    run(2*ms)\n"
        "    return round(G.v[0]), type(get_device()).__name__\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    print(pool.map(end, [1, 2]))"
    )
    assert cli("run", "pool.py").stdout == "[(2, 'CortexDevice'), (4, 'CortexDevice')]\n"
