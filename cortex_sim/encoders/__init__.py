"""Sentences, images and feature rows as spike trains."""

from cortex_sim.encoders.base import Encoder, Spikes
from cortex_sim.encoders.choice import ENCODERS, choose_encoder
from cortex_sim.encoders.values import ValueEncoder
from cortex_sim.encoders.words import WordEncoder

__all__ = ["ENCODERS", "Encoder", "Spikes", "ValueEncoder", "WordEncoder", "choose_encoder"]
