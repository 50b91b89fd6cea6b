"""Exact simulation of the Lotka-Volterra jump process, for many series at once."""

import numpy as np


def simulate(series: int, states: int, kept: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate Lotka-Volterra series exactly, by Gillespie's algorithm.

    The results are times [series, kept], populations [series, kept, 2] as (predators, prey), and each series' length.

    With P predators and Q prey: P + 1 at rate 0.01 PQ, P − 1 at 0.5 P, Q + 1 at Q, and Q − 1 at 0.01 PQ.
    A series stops after `states` states or at an extinction. Of a longer series, a uniform sample of
    `kept` states is returned in order of time, so points drawn from it are still uniform over its events.
    """
    rng = np.random.default_rng(seed)
    predators, prey = np.trunc(np.array([[50.0], [100.0]]) + rng.standard_normal((2, series)))
    time = np.zeros(series)
    alive = np.arange(series)
    reservoir = np.full((kept, 3, series), np.inf, np.float32)
    for state in range(states):
        # Reservoir sampling. All series share the slot, so that most states cost no write.
        slot = state if state < kept else rng.integers(state + 1)
        if slot < kept:
            reservoir[slot][:, alive] = time, predators, prey
        if not (living := predators * prey > 0).all():
            alive, time, predators, prey = (part[living] for part in (alive, time, predators, prey))
        if not len(alive):
            break
        meetings = 0.01 * predators * prey
        to_death = meetings + 0.5 * predators
        to_birth = to_death + prey
        total = to_birth + meetings
        time += rng.standard_exponential(len(alive)) / total
        event = rng.random(len(alive)) * total
        first, second, third = ((event < edge).view(np.int8) for edge in (meetings, to_death, to_birth))
        predators += 2 * first - second
        prey += 2 * third - second - 1

    by_series = reservoir.transpose(2, 0, 1)
    ordered = np.take_along_axis(by_series, by_series[..., :1].argsort(1, kind="stable"), 1)
    return ordered[..., 0], ordered[..., 1:], np.isfinite(ordered[..., 0]).sum(1)
