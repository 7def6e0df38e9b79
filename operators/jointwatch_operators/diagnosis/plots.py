"""The evidence that findings carry."""

import numpy as np
from numpy.typing import NDArray

from jointwatch.channels import split, unit_of
from jointwatch.findings import MAX_EVIDENCE_POINTS, Evidence
from jointwatch.tables import SECOND
from jointwatch_operators.diagnosis.motion import TICKS
from jointwatch_operators.diagnosis.ticks import Column, Ticks

Series = NDArray[np.floating]


def evidence(channel: str, seconds: Series, measured: Series, expected: Series) -> Evidence:
    points = np.array([seconds, measured, expected], float).round(4)
    times, actual, healthy = points[:, np.isfinite(points).all(axis=0)][:, -MAX_EVIDENCE_POINTS:].tolist()
    return Evidence(channel=channel, unit=unit_of(channel), seconds=times, measured=actual, expected=healthy)


def measured_and_expected(ticks: Ticks) -> Ticks:
    """Tick, joint, and the two efforts."""
    both = ticks[..., Column.EFFORT, None].repeat(2, axis=2)
    both[..., 1] -= ticks[..., Column.RESIDUAL]
    return both


def plot_efforts(channels: tuple[str, ...], shown: Ticks, age_ns: int) -> tuple[Evidence, ...]:
    """`age_ns` is how long after the onset the last tick of `shown` was."""
    seconds = _seconds(len(shown), age_ns)
    return tuple(evidence(name, seconds, *shown[:, _column(name)].T) for name in channels)


def plot_samples(channel: str, samples: Series, shown: Ticks, age_ns: int) -> Evidence:
    """The last second, unfiltered."""
    seconds, joint = _seconds(TICKS, age_ns), _column(channel)
    fine = np.linspace(seconds[0] - 0.5 / TICKS, seconds[-1] + 0.5 / TICKS, len(samples))
    return evidence(channel, fine, samples[:, joint], np.interp(fine, seconds, shown[-TICKS:, joint, 1]))


def plot_motion(channel: str, ticks: Ticks, age_ns: int) -> Evidence:
    """The velocity by the suspect reading, position or velocity, against that by the other."""
    velocity, slip = ticks[:, _column(channel), [Column.VELOCITY, Column.SLIP]].T
    both = (velocity - slip, velocity) if channel.startswith("position") else (velocity, velocity - slip)
    return evidence(f"velocity.{_column(channel) + 1}", _seconds(len(ticks), age_ns), *both)


def _seconds(ticks: int, age_ns: int) -> Series:
    return age_ns / SECOND + np.arange(1 - ticks, 1) / TICKS


def _column(channel: str) -> int:
    return (split(channel)[1] or 1) - 1
