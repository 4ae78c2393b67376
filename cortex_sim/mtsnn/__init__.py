"""MT-SNN: a spiking residual network for time series, trained by surrogate gradients."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        'MT-SNN needs PyTorch: pip install "torch>=2.10", or pip install ".[mtsnn]" in a clone',
        name="torch",
    )
