"""Sentences, images, videos, series and feature rows as spike trains."""

from cortex_sim.encoders.base import Encoder, Spikes
from cortex_sim.encoders.choice import ENCODERS, choose_encoder
from cortex_sim.encoders.delta import DeltaEncoder
from cortex_sim.encoders.first_spike import FirstSpikeEncoder
from cortex_sim.encoders.images import ImageEncoder
from cortex_sim.encoders.poisson import PoissonEncoder
from cortex_sim.encoders.positions import (
    GaussianEncoder,
    PositionEncoder,
    RandomSetEncoder,
    SeparateEncoder,
)
from cortex_sim.encoders.values import ValueEncoder
from cortex_sim.encoders.video import FrameDifferenceEncoder, FrameRateEncoder
from cortex_sim.encoders.words import WordEncoder

__all__ = [
    "ENCODERS",
    "DeltaEncoder",
    "Encoder",
    "FirstSpikeEncoder",
    "FrameDifferenceEncoder",
    "FrameRateEncoder",
    "GaussianEncoder",
    "ImageEncoder",
    "PoissonEncoder",
    "PositionEncoder",
    "RandomSetEncoder",
    "SeparateEncoder",
    "Spikes",
    "ValueEncoder",
    "WordEncoder",
    "choose_encoder",
]
