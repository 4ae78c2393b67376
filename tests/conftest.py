import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import brian2
import matplotlib
import numpy as np
import pytest
from brian2.devices.device import reset_device
from hypothesis import HealthCheck, settings

import cortex_sim

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
brian2.prefs.codegen.target = "numpy"  # the reference: stock Brian2, with nothing to compile
brian2.prefs.logging.warn_for_unused_objects = False


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CORTEX_SIM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def on():
    """``with on("cortex"):`` selects a Brian2 device as a user would."""

    @contextmanager
    def select(name, **options):
        brian2.set_device(name, **options)
        brian2.defaultclock.dt = 0.1 * brian2.ms
        try:
            yield brian2.get_device()
        finally:
            brian2.device.reinit()
            reset_device()

    return select


@pytest.fixture
def cortex(on):
    with on("cortex") as device:
        yield device


@pytest.fixture(params=["cortex", "runtime"])
def either(request, on):
    with on(request.param) as device:
        yield device


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Starts from an empty cache, and gives a function that counts its libraries."""
    monkeypatch.setenv("CORTEX_SIM_CACHE", str(tmp_path / "cache"))
    return lambda: len(list((tmp_path / "cache").glob("networks/*/*.so")))


@pytest.fixture
def python(tmp_path):
    """Starts a script in a new process, on our device, with all of Brian2's names."""

    def start(code, **environment):
        header = "import cortex_sim\nfrom brian2 import *\nset_device('cortex')\n"
        command = [sys.executable, "-c", header + textwrap.dedent(code)]
        env = {**os.environ, **environment}
        return subprocess.Popen(
            command,
            cwd=tmp_path,
            env=env,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    return start


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def reviews():
    """Short model-labelled sentences that one word decides."""
    words = {"good": ["great", "lovely", "superb"], "bad": ["awful", "boring", "weak"]}
    pairs = [
        (f"the {thing} was {word}", label)
        for thing in ("plot", "acting", "music", "ending")
        for label in words
        for word in words[label]
    ]
    return [sentence for sentence, _ in pairs], [label for _, label in pairs]


@pytest.fixture(scope="session")
def trained(reviews):
    model = cortex_sim.ColumnClassifier(hidden=100, epochs=10, random_state=0, progress=False)
    return model.fit(*reviews)


@pytest.fixture(scope="session")
def write_video():
    """Encodes grey frames, by default at 25 a second."""

    def write(path, frames, times=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        tick = Fraction(1, 25 if times is None else 1000)
        with av.open(str(path), "w") as file:
            size = {"height": len(frames[0]), "width": len(frames[0][0])}
            stream = file.add_stream("libx264", 25, options={"crf": "10", "bf": "0"}, **size)
            stream.codec_context.time_base = tick
            for number, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.uint8(pixels), "gray")
                frame.pts = number if times is None else round(times[number] / tick)
                frame.time_base = tick
                file.mux(stream.encode(frame.reformat(format="rgb24")))
            file.mux(stream.encode())
        return path

    return write
