"""Times MT-SNN's default recipe beside the same architecture on SpikingJelly.

    python -m experiments.benchmarks.mtsnn [--lengths 24 150 ...] [--threads 1] [--device cuda]

A training step updates each of the recipe's networks with one batch. Our prediction is the whole
of ``predict_proba``; SpikingJelly gets its input ready-made, in the batch size that suits it best.
The contestants take turns, and each one's best time counts.
"""

import argparse
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cortex_sim import MTSNNClassifier
from cortex_sim.mtsnn.forward import bank_input
from cortex_sim.mtsnn.training import Learner, Lesson, learn
from experiments.benchmarks.in_spikingjelly import Peer

STEPS, SERIES, TURNS = 10, 256, 3
LENGTHS = (24, 150, 500, 2000)
PEER_BATCHES = (4, 16, 64, 256)
VARIANTS = {"all steps": False, "gathered": True}

Job = Callable[[], object]


def best_times(jobs: Mapping[str, Sequence[Job]]) -> dict[str, float]:
    """The fewest seconds that any job of each contestant took."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(TURNS):
        for name, options in jobs.items():
            for job in options:
                started = time.perf_counter()
                job()
                if torch.cuda.is_initialized():
                    torch.cuda.synchronize()
                best[name] = min(best[name], time.perf_counter() - started)
    return best


def peer_training(peers: list[Peer], inputs: list[torch.Tensor], lesson: Lesson) -> Job:
    size, labels = lesson.recipe.batch_size, lesson.labels.to(inputs[0].device)
    optimisers = [torch.optim.AdamW(peer.parameters(), fused=True) for peer in peers]

    def job() -> None:
        for peer, optimiser in zip(peers, optimisers, strict=True):
            for step in range(STEPS):
                rows = slice(step * size, (step + 1) * size)
                logits = peer([each[rows] for each in inputs])
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(logits, labels[rows]).backward()
                optimiser.step()

    return job


@torch.inference_mode()
def peer_prediction(peers: list[Peer], inputs: list[torch.Tensor], size: int) -> None:
    for batch in zip(*(each.split(size) for each in inputs), strict=True):
        sum(peer(list(batch)) for peer in peers)


def measure(length: int, device: str) -> dict[str, dict[str, float]]:
    """Milliseconds for a training step and for a prediction, by contestant."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(SERIES, length)).cumsum(axis=1), np.arange(SERIES) % 4
    model = MTSNNClassifier(epochs=1, device=device, progress=False, random_state=0).fit(X, y)
    lesson = replace(model.plan(X, y)[2], epochs=100)
    architecture, recipe = lesson.architecture, lesson.recipe
    inputs = [
        bank_input(lesson.series[:, architecture.rows], bank).to(device)
        for bank in architecture.banks
    ]
    learners = [Learner(lesson, 0, k, torch.device(device)) for k in range(recipe.networks)]
    peers = {
        name: [
            Peer(k.network.architecture, k.member.channel_dropout, gather).to(device)
            for k in learners
        ]
        for name, gather in VARIANTS.items()
    }

    def ours() -> None:
        learn(learners, len(learners[0].losses) + STEPS, lambda: None)

    training = best_times(
        {"ours": [ours]}
        | {name: [peer_training(each, inputs, lesson)] for name, each in peers.items()}
    )
    frozen = {name: [peer.eval() for peer in each] for name, each in peers.items()}
    prediction = best_times(
        {"ours": [lambda: model.predict_proba(X)]}
        | {
            name: [partial(peer_prediction, each, inputs, size) for size in PEER_BATCHES]
            for name, each in frozen.items()
        }
    )
    return {
        "training step": {name: 1000 * each / STEPS for name, each in training.items()},
        "prediction": {name: 1000 * each / SERIES for name, each in prediction.items()},
    }


def print_table(lengths: Sequence[int], device: str) -> None:
    print("| Length | Task | Ours, ms | " + " | ".join(VARIANTS) + " |")
    for length in lengths:
        for task, times in measure(length, device).items():
            cells = [f"{times[k]:.3g} ({times[k] / times['ours']:.1f}x)" for k in VARIANTS]
            print(f"| {length} | {task} | {times['ours']:.3g} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", nargs="+", type=int, default=LENGTHS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print_table(options.lengths, options.device)


if __name__ == "__main__":
    main()
