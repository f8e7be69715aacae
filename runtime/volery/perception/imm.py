"""Interacting multiple models: three Kalman filters, mixed through a Markov chain (AG-DRL 3.1)."""

import math
from typing import Annotated

from volery.numeric.jit import kernel, simd_kernel
from volery.numeric.records import Array, Record

MODELS, STATES = 3, 20
UNUSED = STATES - 1  # always zero: the second state of a measurement that has only one


class Bank(Record):
    means: Annotated[Array, "f8", MODELS, STATES]
    covariances: Annotated[Array, "f8", MODELS, STATES, STATES]
    weights: Annotated[Array, "f8", MODELS]
    surprise: Annotated[Array, "f8", MODELS]  # minus twice the log-likelihood of what was seen since `reweigh`
    old_means: Annotated[Array, "f8", MODELS, STATES]
    old_covariances: Annotated[Array, "f8", MODELS, STATES, STATES]
    row: Annotated[Array, "f8", STATES]


@simd_kernel
def _blend(bank: Bank, model: int, shares: tuple[float, float, float]) -> None:
    for state in range(STATES):
        bank.means[model, state] = 0.0
        for source in range(MODELS):
            bank.means[model, state] += shares[source] * bank.old_means[source, state]
    for source in range(MODELS):
        for state in range(STATES):
            bank.row[state] = bank.old_means[source, state] - bank.means[model, state]
        for row in range(STATES):
            for column in range(STATES):
                spread = bank.old_covariances[source, row, column] + bank.row[row] * bank.row[column]
                so_far = bank.covariances[model, row, column] if source else 0.0
                bank.covariances[model, row, column] = so_far + shares[source] * spread


@kernel
def mix(bank: Bank, switching: float) -> None:
    """`switching` is the chance of going from any model to each other one."""
    for model in range(MODELS):
        for row in range(STATES):
            bank.old_means[model, row] = bank.means[model, row]
            for column in range(STATES):
                bank.old_covariances[model, row, column] = bank.covariances[model, row, column]
    first, second, third = bank.weights[0], bank.weights[1], bank.weights[2]
    staying = 1.0 - 2.0 * switching
    for model in range(MODELS):
        from_first = first * (staying if model == 0 else switching)
        from_second = second * (staying if model == 1 else switching)
        from_third = third * (staying if model == 2 else switching)
        total = bank.weights[model] = max(from_first + from_second + from_third, 1e-300)
        _blend(bank, model, (from_first / total, from_second / total, from_third / total))


@kernel
def innovation(bank: Bank, model: int, state: int, bias: int, value: float, variance: float) -> tuple[float, float]:
    """For a measurement of the sum of two states: how far it is from what a model expects, and that gap's variance."""
    covariance = bank.covariances[model]
    spread = covariance[state, state] + 2.0 * covariance[state, bias] + covariance[bias, bias]
    return value - bank.means[model, state] - bank.means[model, bias], spread + variance


@simd_kernel
def observe(bank: Bank, model: int, state: int, bias: int, value: float, variance: float) -> None:
    gap, spread = innovation(bank, model, state, bias, value, variance)
    bank.surprise[model] += gap * gap / spread + math.log(spread)
    for index in range(STATES):
        bank.row[index] = bank.covariances[model, state, index] + bank.covariances[model, bias, index]
    for row in range(STATES):
        gain = bank.row[row] / spread
        bank.means[model, row] += gain * gap
        for column in range(STATES):
            bank.covariances[model, row, column] -= gain * bank.row[column]


@kernel
def reweigh(bank: Bank) -> None:
    least, total = min(bank.surprise[0], bank.surprise[1], bank.surprise[2]), 0.0
    for model in range(MODELS):
        bank.weights[model] = max(bank.weights[model] * math.exp(0.5 * (least - bank.surprise[model])), 1e-100)
        total, bank.surprise[model] = total + bank.weights[model], 0.0
    for model in range(MODELS):
        bank.weights[model] /= total


@kernel
def mean_of(bank: Bank, state: int) -> float:
    total = 0.0
    for model in range(MODELS):
        total += bank.weights[model] * bank.means[model, state]
    return total


@kernel
def variance_of(bank: Bank, state: int) -> float:
    mean, total = mean_of(bank, state), 0.0
    for model in range(MODELS):
        total += bank.weights[model] * (bank.covariances[model, state, state] + (bank.means[model, state] - mean) ** 2)
    return total
