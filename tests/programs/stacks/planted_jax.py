"""planted_jax.py CASE: training in JAX with one cause, on the line that is marked with its name."""

import sys
import time
from typing import Any

import jax  # type: ignore

CASE = sys.argv[1]
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 15


def loss(weights: Any, batch: Any) -> Any:
    return jax.numpy.square(jax.numpy.tanh(batch @ weights) @ weights).mean()


def prepare() -> int:
    return sum(i * i for i in range(200_000))  # planted: dataset


def train() -> None:
    step = jax.jit(lambda weights, batch: weights - 1e-6 * jax.grad(loss)(weights, batch))
    weights = jax.numpy.ones((2048, 2048))
    batch = jax.numpy.ones((65536 if CASE == "step" else 256, 2048))
    step(weights, batch).block_until_ready()
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        weights = step(weights, batch)  # planted: step
        if CASE == "step":
            weights.block_until_ready()
        if CASE == "dataset":
            prepare()
        if CASE == "sleep":
            time.sleep(0.02)  # planted: sleep


if __name__ == "__main__":
    train()
