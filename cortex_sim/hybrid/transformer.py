"""One vector for each sentence, image or video, from a frozen transformer."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from cachetools import LRUCache
from numpy.typing import NDArray
from transformers.utils import logging

from cortex_sim.data.clip import STILLS, evenly
from cortex_sim.encoders.samples import check_images, check_sentences, check_videos
from cortex_sim.progress import LazyBar

DEFAULTS = {
    "sentences": "sentence-transformers/all-MiniLM-L6-v2",
    "images": "facebook/dinov2-small",
    "videos": "facebook/dinov2-small",
}
_AT_ONCE = {"sentences": 32, "images": 8, "videos": 1}
_MOST_TOKENS = 512

Vectors = NDArray[np.float32]

# The transformer is frozen, so cross-validation and searches need to see each sample only once.
_seen: LRUCache[tuple[bytes, ...], Vectors] = LRUCache(256 << 20, lambda each: each.nbytes + 300)


class Transformer:
    """A model for `kind` of sample, from Hugging Face or a folder. None of its own code runs."""

    def __init__(self, name: str, kind: str, progress: bool) -> None:
        self._kind, self._text, self._progress = kind, kind == "sentences", progress
        folder = Path(name)
        edited = max((each.stat().st_mtime_ns for each in folder.glob("*")), default=0)
        self._identity = repr((name, edited)).encode()
        with ExitStack() as stack:
            if not progress and logging.is_progress_bar_enabled():
                logging.disable_progress_bar()
                stack.callback(logging.enable_progress_bar)
            self._model, self._prepare = _load(name, self._text, edited)

    def embed(self, X: Any, white: float) -> Vectors:
        """Unit vectors. A video's is the mean over a few frames, whatever their order."""
        samples = self._samples(X)
        keys = [(self._identity, _checksum(each, white)) for each in samples]
        vectors = {key: _seen[key] for key in keys if key in _seen}
        unseen = {key: each for key, each in zip(keys, samples, strict=True) if key not in vectors}
        order, size = sorted(unseen, key=lambda key: len(unseen[key])), _AT_ONCE[self._kind]
        with closing(LazyBar(self._progress, "Transformer", len(order), " samples")) as bar:
            for first in range(0, len(order), size):
                batch = order[first : first + size]
                found = self._vectors([unseen[key] for key in batch], white)
                for key, vector in zip(batch, found, strict=True):
                    vectors[key] = _seen[key] = vector
                bar.show(first + len(batch), "")
        return np.array([vectors[key] for key in keys])

    def probe(self) -> Vectors:
        """The vector of a fixed input, by which to know this model again."""
        ramp = np.linspace(0, 1, 3 * 64).reshape(1, 8, 8, 3)
        vector: Vectors = self._vectors(["a fixed sentence" if self._text else ramp], 1)[0]
        return vector

    def _samples(self, X: Any) -> list[Any]:
        """Sentences, or stacks of pictures."""
        if self._text:
            return check_sentences(X)
        if self._kind == "images":
            return [each[None] for each in check_images(X)]
        return [
            np.stack(evenly(clip.frames, STILLS)) if clip.stills is None else clip.stills
            for clip in check_videos(X)
        ]

    @torch.inference_mode()
    def _vectors(self, samples: Sequence[Any], white: float) -> Vectors:
        if self._text:
            inputs = self._prepare(list(samples)).to(self._model.device)
            present = inputs["attention_mask"][..., None]
            vectors = (self._model(**inputs).last_hidden_state * present).sum(1)
        else:
            pictures = [_rgb(picture, white) for stack in samples for picture in stack]
            states = self._model(**self._prepare(pictures).to(self._model.device)).last_hidden_state
            # The class token, or a convolutional network's mean over the picture.
            each = states[:, 0] if states.ndim == 3 else states.flatten(2).mean(2)
            vectors = each.unflatten(0, (len(samples), -1)).sum(1)
        return np.asarray(torch.nn.functional.normalize(vectors).cpu().numpy())


@lru_cache(2)
def _load(name: str, text: bool, edited: int) -> tuple[Any, Callable[[list[Any]], Any]]:
    """The model and what makes its input. `edited` tells a folder's versions apart."""
    reader: Any = transformers.AutoTokenizer if text else transformers.AutoImageProcessor
    try:
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32
        )
        if model.main_input_name != ("input_ids" if text else "pixel_values"):
            raise ValueError(f"it does not take {'sentences' if text else 'pictures'}")
        prepare = reader.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot load the transformer {name!r}: {error}") from error
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    options: dict[str, Any] = {"return_tensors": "pt"}
    if text:
        prepare.pad_token, prepare.padding_side = prepare.pad_token or prepare.eos_token, "right"
        longest = min(prepare.model_max_length, _MOST_TOKENS)
        options |= {"padding": True, "truncation": True, "max_length": longest}
    else:
        options["input_data_format"] = "channels_last"
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return model.eval().to(device), lambda samples: prepare(samples, **options)


def _rgb(picture: NDArray[Any], white: float) -> NDArray[np.uint8]:
    levels = np.clip(np.round(picture * (255 / white)), 0, 255).astype(np.uint8)
    return levels.repeat(3 // levels.shape[2], axis=2)


def _checksum(sample: Any, white: float) -> bytes:
    if isinstance(sample, str):
        return hashlib.sha256(sample.encode(errors="surrogatepass")).digest()
    return hashlib.sha256(
        repr((sample.shape, sample.dtype, white)).encode() + sample.tobytes()
    ).digest()
