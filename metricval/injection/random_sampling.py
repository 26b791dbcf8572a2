"""Seeded sampling from short Python sequences, for which numpy's methods are slow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

import numpy as np
from numpy.random import Generator


def create_report_generator(seed: int, text: str, duplicate_index: int) -> Generator:
    """Return a separate stream per report, so that its edits do not depend on the row order."""
    digest = blake2b(f"{seed} {duplicate_index} {text}".encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(digest))


def choose_item[T](items: Sequence[T], rng: Generator) -> T:
    return items[int(rng.random() * len(items))]


def shuffle_items[T](items: Iterable[T], rng: Generator) -> Iterator[T]:
    """Yield `items` in random order. The shuffle is lazy: one draw per item consumed."""
    pool = list(items)
    while pool:
        index = int(rng.random() * len(pool))
        pool[index], pool[-1] = pool[-1], pool[index]
        yield pool.pop()


def shuffle_by_weight[T](weights: Mapping[T, float], rng: Generator) -> list[T]:
    """Order the keys by weighted sampling without replacement, using exponential sort keys."""
    variates = dict(zip(weights, rng.standard_exponential(len(weights)).tolist(), strict=True))
    return sorted(weights, key=lambda key: variates[key] / weights[key])
