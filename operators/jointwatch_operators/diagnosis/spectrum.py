"""What is too fast for the dynamics: vibration, and noise in an effort's reading. Levels are logarithms."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.findings import Cause
from jointwatch.tables import Floats
from jointwatch_operators.contract import Model, Stateful
from jointwatch_operators.diagnosis.cases import WATCH, Casebook, Claim
from jointwatch_operators.diagnosis.indicators import Indicators
from jointwatch_operators.diagnosis.layout import Layout
from jointwatch_operators.diagnosis.motion import MOVING, TICKS, Flags, Motion

_LOWEST_HZ, _PEAKS_FROM_HZ = 3, 8
"""A line shows against the frequencies to either side of it, from 5 Hz; below 8 Hz, motion itself makes peaks."""
_RATE = 0.2
_LINE, _PEAK, _FLOOR = 3.5, 3.0, 3.0
"""For an alarm, how many times the baseline's a steady line, the highest peak and the noise floor must be."""


class Spectrum(NamedTuple):
    """Of one window. Speeds are from its middle, where the taper listens."""

    levels: Floats
    """Joint, whole frequency from `_LOWEST_HZ`."""
    speed: Floats
    moving: Flags

    @property
    def peaks(self) -> Floats:
        return self.levels[..., _PEAKS_FROM_HZ - _LOWEST_HZ :]

    @classmethod
    def of(cls, samples: NDArray[np.floating], velocity: NDArray[np.floating], count: int) -> Spectrum:
        amplitudes = np.abs(np.fft.rfft(samples.T * _taper(len(samples)))[:, _LOWEST_HZ : _LOWEST_HZ + count])
        middle = np.abs(velocity[TICKS // 4 : -(TICKS // 4)], dtype=float)
        speed = middle.sum(axis=0) / len(middle)
        return cls(np.log(amplitudes + 1e-9), speed, speed > 2 * MOVING)


class Lines(Stateful):
    """Follows the spectral lines that stay put when the joint's speed changes. A healthy gear's ripple does not."""

    remembers = ("steady", "previous", "speed")

    def __init__(self, start: Floats) -> None:
        self.steady, self.previous = start.astype(np.float32), start.astype(np.float32)
        self.speed = np.zeros(len(start))

    def update(self, levels: Floats, speed: Floats, moving: Flags) -> None:
        changed = (moving & (np.abs(speed - self.speed) > 0.2 * np.maximum(speed, self.speed)))[:, None]
        step = _RATE * changed * (np.minimum(levels, self.previous) - self.steady)
        self.steady = (self.steady + step).astype(np.float32)
        self.previous = np.where(changed, levels, self.previous).astype(np.float32)
        self.speed = np.where(changed[:, 0], speed, self.speed)


def learn_spectrum(stretches: Sequence[Motion]) -> Model | None:
    """None where the data is too slow."""
    each, joints = min(stretch.samples.shape[1:] for stretch in stretches)
    windows = [
        Spectrum.of(window.samples.reshape(-1, joints), window.velocity, each * TICKS // 2 - _LOWEST_HZ)
        for stretch in stretches
        for first in range(0, len(stretch.times) - TICKS + 1, TICKS)
        if each > 1 and (window := stretch.rows(slice(first, first + TICKS))).judged.all()
    ]
    if len(windows) < 10:
        return None
    levels, speeds, moving = map(np.array, zip(*windows, strict=True))
    # A joint that hardly moved says little of itself, so the loudest joint stands in for it.
    own = [levels[moving[:, j], j] if moving[:, j].sum() >= 5 else levels.max(axis=1) for j in range(joints)]
    highest = np.array([heard.mean(axis=0) for heard in own])
    lines = Lines(highest)
    for spectrum in windows:
        lines.update(*spectrum)
        highest = np.maximum(highest, lines.steady)
    padded = np.pad(highest, ((0, 0), (1, 1)), "edge")
    return {
        "samples": each * TICKS,
        "lines": np.max([padded[:, :-2], highest, padded[:, 2:]], axis=0),
        "peak": np.array([np.quantile(heard[:, _PEAKS_FROM_HZ - _LOWEST_HZ :].max(axis=1), 0.95) for heard in own]),
        "floor": np.array([np.quantile(_floor(heard), 0.95) for heard in own]),
        "speed": np.maximum(speeds.max(axis=0), 0.1),
    }


class Vibration(Stateful):
    remembers = ("lines", "peak", "floor")

    def __init__(self, model: Model, layout: Layout, sensitivity: float) -> None:
        self.model, self.layout, self._sensitivity = model, layout, sensitivity
        self.lines = Lines(model["lines"])
        self.peak, self.floor = model["peak"] - 1, model["floor"] - 0.5
        self.strengths = np.zeros((2, layout.joints))
        """Of vibration and of noise, in the last window examined."""
        self.stirred = False

    def can_hear(self, samples: NDArray[np.floating]) -> bool:
        """In slower data than the baseline's, what is healthy would fold down to other frequencies."""
        return bool(len(samples) >= self.model["samples"])

    def examine(
        self, samples: NDArray[np.floating], velocity: NDArray[np.floating], book: Casebook, indicators: Indicators
    ) -> list[Claim]:
        model = self.model
        levels, speed, moving = spectrum = Spectrum.of(samples, velocity, model["lines"].shape[1])
        # A line that was there twice running is a reason to keep listening.
        self.stirred = bool((np.minimum(levels, self.lines.previous) - model["lines"]).max() > np.log(_LINE))
        self.lines.update(*spectrum)
        self.lines.steady = np.maximum(self.lines.steady, model["lines"] - 0.3, dtype=np.float32)
        self.peak = self.peak + _RATE * moving * (
            np.maximum(spectrum.peaks.max(axis=1), model["peak"] - 0.5) - self.peak
        )
        self.floor = self.floor + 2 * _RATE * (np.maximum(_floor(levels), model["floor"] - 1) - self.floor)
        # Faster than ever seen, or with a noisy sensor, the whole spectrum rises.
        faster = np.log(np.maximum(speed / model["speed"], 1))
        lifted = np.maximum(self.floor - model["floor"], 0) + 0.5 * faster
        below, above = self.lines.steady @ _surroundings(levels.shape[1])
        around = np.maximum(below, above)
        around[:, :2] = np.inf
        excess = self.lines.steady - np.maximum(model["lines"] + lifted[:, None], around)
        line = np.expm1(excess.max(axis=1)) / (_LINE - 1)
        usual_peak = np.maximum(model["peak"] + lifted + 0.5 * faster, self.floor + 1.2)
        wandering = np.expm1(self.peak - usual_peak) / (_PEAK - 1)
        noise = np.expm1(self.floor - model["floor"] - faster) / (_FLOOR - 1)
        self.strengths = np.array([np.maximum(line, wandering), noise]) * self._sensitivity
        indicators.note("vibration", moving * np.sqrt(np.exp(2 * spectrum.peaks).sum(axis=1) / 3) / 4, moving / 4)
        for joint in np.flatnonzero(moving & (self.strengths[0] < WATCH / 2)).tolist() if book.cases else ():
            book.deny(Cause.VIBRATION, joint + 1)
        if self.strengths.max() < WATCH:
            return []
        return list(
            self._claims(
                spectrum,
                np.where(
                    line > wandering, excess.argmax(axis=1), spectrum.peaks.argmax(axis=1) + _PEAKS_FROM_HZ - _LOWEST_HZ
                ),
            )
        )

    def _claims(self, spectrum: Spectrum, places: NDArray[np.intp]) -> Iterator[Claim]:
        """Only for what this window shows too, since the averages outlast a fault."""
        for noisy, joint in np.argwhere(self.strengths >= WATCH).tolist():
            levels, place, unit = spectrum.levels[joint], places[joint], self.layout.unit
            strength, channels = float(self.strengths[noisy, joint]), (self.layout.efforts[joint],)
            if noisy and (floor := float(_floor(levels))) > self.floor[joint] - 0.5:
                # From the geometric mean of white noise's amplitudes under this taper.
                size = float(np.exp(floor) * np.sqrt(self.model["samples"] / 3.4))
                yield Claim("noisy", joint + 1, strength, channels, size, size / 3, unit)
            steady = self.lines.steady[joint]
            if not noisy and spectrum.moving[joint] and levels[place] > max(steady[place], self.peak[joint] - 1) - 0.5:
                near = slice(max(place - 1, 0), place + 2)
                power = np.exp(2 * np.maximum(levels[near], steady[near]))
                hertz = _LOWEST_HZ + float(power @ np.arange(len(levels))[near] / power.sum())
                size = float(np.sqrt(power.sum() / 1.5))
                yield Claim("vibration", joint + 1, strength, channels, size, size / 3, unit, hertz)


def _floor(levels: Floats) -> Floats:
    """Of the upper half of the band, where motion itself leaves least."""
    upper = levels[..., levels.shape[-1] // 2 :]
    floor: Floats = upper.sum(axis=-1) / upper.shape[-1]
    return floor


@lru_cache(maxsize=32)
def _taper(samples: int) -> Floats:
    taper: Floats = np.sin(np.pi * np.arange(samples) / samples) ** 2 * 4 / samples
    return taper


@lru_cache(maxsize=32)
def _surroundings(count: int) -> NDArray[np.float32]:
    """Two matrices that average the frequencies two to five hertz below, and above."""
    apart = np.arange(count) - np.arange(count)[:, None]
    near = np.array([(side >= 2) & (side <= 5) for side in (apart, -apart)])
    near = np.where(near.any(axis=1, keepdims=True), near, near[::-1])
    weights: NDArray[np.float32] = (near / near.sum(axis=1, keepdims=True)).astype(np.float32)
    return weights
