"""Watches a robot whose data is fast enough for its dynamics: each tick for contact, each second for all else.

A robot that has been calm for a while is looked at less closely, which halves what it costs: every window is still
summed up and checked for a surprise, but faults are estimated in one window of three, and the spectrum and the
reversals are followed for a third of the time. Any sign of a fault brings back the close look.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jointwatch.findings import Cause, Evidence
from jointwatch.tables import SECOND, Floats, Table, Times
from jointwatch_operators.contract import Model, Output
from jointwatch_operators.diagnosis import plots
from jointwatch_operators.diagnosis.backlash import Backlash
from jointwatch_operators.diagnosis.carrying import Carrying, usual_loads
from jointwatch_operators.diagnosis.cases import Claim, damp, finding_of
from jointwatch_operators.diagnosis.contact import Collision, Contact
from jointwatch_operators.diagnosis.dynamics import Dynamics, reference_friction
from jointwatch_operators.diagnosis.lasting import Lasting
from jointwatch_operators.diagnosis.layout import Layout
from jointwatch_operators.diagnosis.monitor import NOT_ENOUGH_EVIDENCE, Monitor
from jointwatch_operators.diagnosis.motion import MOVING, SLOWEST_HZ, TICK_NS, TICKS, Flags, Motion, Smoother, runs_of
from jointwatch_operators.diagnosis.sensors import examine_readings
from jointwatch_operators.diagnosis.spectrum import Vibration
from jointwatch_operators.diagnosis.ticks import COLUMNS, LOADS, Column, Ticks
from jointwatch_operators.diagnosis.tracker import Window

_SHOWN_TICKS, _SHOWN_TICKS_OF_A_FAULT = 3 * TICKS, 12 * TICKS
_SUSPICIOUS = 0.45
"""The score that is a sign of a fault."""
_FIRST_LOOK, _CLOSE_LOOK = 30, 8
"""For how many windows the close look lasts at the start, and after a sign."""
_ROUND, _LISTENING, _LISTENING_ON = 17, 6, 4
_QUIET_WINDOWS = 8
"""Where only a collision could show, as at a standstill, one window in this many gets a score."""


class DynamicMonitor(Monitor):
    remembers = (
        *Monitor.remembers,
        *("smoother", "contact", "carrying", "lasting", "vibration", "backlash"),
        *(
            "ticks",
            "samples",
            "shown",
            "end_ns",
            "windows",
            "calm_from",
            "listening_to",
            "scored",
            "unscored",
            "unsure",
        ),
    )

    def __init__(self, model: Model, layout: Layout, sensitivity: float, hottest: float) -> None:
        super().__init__(model, layout, sensitivity, hottest)
        dynamics, heat = model["dynamics"], model["heat"]
        self._dynamics, self._guided = Dynamics(dynamics), Dynamics(model["guided"]) if "guided" in model else None
        self._usual_friction = reference_friction(dynamics)
        self.smoother, self.contact, self.carrying = Smoother(layout), Contact(dynamics, sensitivity), Carrying()
        self.lasting = Lasting(dynamics, layout, heat and heat["range"], sensitivity)
        self.vibration = Vibration(model["spectrum"], layout, sensitivity) if model["spectrum"] else None
        self.backlash = Backlash(model["backlash"], sensitivity) if model["backlash"] else None
        self.end_ns, self.windows, self.calm_from, self.listening_to = 0, 0, _FIRST_LOOK, 0
        self._begin()

    def _begin(self) -> None:
        joints = self.layout.joints
        self.ticks: Ticks = np.empty((0, joints, COLUMNS), np.float32)
        self.samples = np.empty((0, joints), np.float32)
        self.shown: Ticks = np.empty((0, joints, 2), np.float32)
        self.scored, self.unscored, self.unsure = False, 0, 0

    def push(self, times: Times, values: Floats) -> Iterator[Output]:
        for motion in self.smoother.push(times, values):
            if motion is None:
                yield from self._break()
            elif self._guided is None:
                yield from self._follow(motion, self._dynamics)
            else:
                for run, told in runs_of(np.isfinite(motion.target).min(axis=1)):
                    yield from self._follow(motion.rows(run), self._guided if told else self._dynamics)
        if self.smoother.too_slow:
            self.idle = f"the data comes at under {SLOWEST_HZ:g} Hz, too slowly for this baseline"

    def interrupt(self) -> Iterator[Output]:
        yield from self._break()
        self.smoother.reset()
        yield from super().interrupt()

    def _break(self) -> Iterator[Output]:
        yield from map(self._report, self.contact.finish())
        judged = self.unscored or np.isfinite(self.ticks[..., Column.LIMIT]).any()
        if (judged and not self.scored) or self.contact.felt.any():
            yield self.score(self.end_ns - SECOND, self.end_ns, self.contact.felt)
        if len(self.ticks):
            yield self._take_off_load(self.ticks.copy())
        self.contact.reset()
        if self.backlash:
            self.backlash.reversals.reset()
        self._begin()

    def _follow(self, motion: Motion, dynamics: Dynamics) -> Iterator[Output]:
        self.lasting.model = dynamics.model
        ticks, first = dynamics.assess(motion, self.smoother.period_ns), 0
        samples = motion.samples.astype(np.float32)
        while first < len(ticks):
            part = slice(first, first := first + TICKS - len(self.ticks))
            fresh, times = ticks[part], motion.times[part]
            if self.book.blames("position", "velocity"):
                fresh[..., Column.WEIGHT], fresh[..., Column.LIMIT] = 0, np.inf
            self.ticks, self.end_ns = np.concatenate([self.ticks, fresh]), int(times[-1])
            self.samples = np.concatenate([self.samples, samples[part].reshape(-1, self.layout.joints)])
            yield from map(self._report, self.contact.watch(times, fresh, usual_loads(dynamics.model, self.ticks)))
            if len(self.ticks) == TICKS:
                yield self._take_off_load(self.ticks)
                yield from self._conclude(self.ticks)
                self.ticks, self.samples = self.ticks[:0], self.samples[:0]
                self.contact.next_window()

    def _take_off_load(self, ticks: Ticks) -> Output:
        ticks[..., Column.RESIDUAL] -= self.carrying.effort(self.lasting.model, ticks, self.lasting.tracker)
        kept = (_SHOWN_TICKS_OF_A_FAULT if self.book.cases else _SHOWN_TICKS) - TICKS
        self.shown = np.concatenate([self.shown[-kept:], plots.measured_and_expected(ticks)])
        expected = np.where(ticks[..., Column.RUNNING] > 0, self.shown[-len(ticks) :, :, 1], np.nan).astype(float)
        return "expected", Table(self.end_ns + TICK_NS * np.arange(1 - len(ticks), 1), self.layout.efforts, expected)

    def _conclude(self, ticks: Ticks) -> Iterator[Output]:
        self.windows += 1
        closely, start_ns = self.windows <= self.calm_from or bool(self.book.cases), self.end_ns - SECOND
        thorough, speed = closely or self.windows % 3 == 0, np.abs(ticks[..., Column.VELOCITY])
        running = float((ticks[:, 0, Column.RUNNING] > 0).sum()) / TICKS
        judged, moved = bool(ticks[..., Column.WEIGHT].any()), speed.max(axis=0) > 2 * MOVING
        claims, parts = list[Claim](), self.contact.felt.copy()
        if running == 1:
            for claim in (claims := list(examine_readings(ticks, self.layout))):
                parts[(claim.joint or 1) - 1] = claim.strength
        if examined := judged and moved.any() and not self.contact.struck:
            claims += self._examine(ticks, moved, thorough)
            parts = np.maximum(parts, self.lasting.parts)
        listening = closely or self.windows <= self.listening_to or self.windows % _ROUND < _LISTENING
        if listening and running == 1 and not (self.contact.event or self.contact.felt.any()):
            claims, parts = self._listen(ticks, claims, parts)
        elif self.backlash:
            self.backlash.reversals.reset()
        if self.heat and thorough and running == 1:
            claims += self.heat.examine(self.end_ns, ticks[..., Column.TEMPERATURE], self.book)
            parts = np.maximum(parts, self.heat.strengths)
        if self.book.cases and running == 1:
            for joint in {*(np.flatnonzero(moved) + 1).tolist()} - {c.joint for c in claims if c.cause == Cause.SENSOR}:
                self.book.deny(Cause.SENSOR, joint)
        yield from self.file(claims, start_ns, self.end_ns, partial(self._plot, ticks))
        if suspicious := parts.max() >= _SUSPICIOUS:
            self.calm_from = max(self.calm_from, self.windows + _CLOSE_LOOK)
        self.unscored += judged
        if suspicious or (examined and self.lasting.informed) or self.unscored >= _QUIET_WINDOWS:
            self.scored, self.unscored = True, 0
            yield self.score(start_ns, self.end_ns, parts)
        self.idle = NOT_ENOUGH_EVIDENCE if self.unsure > 10 else "" if judged else "drives off, or a sensor at fault"
        travel = (speed * (speed > MOVING / 10)).sum(axis=0, dtype=float) / TICKS
        for row in self.indicators.advance(start_ns, self.end_ns, travel, running * bool(judged or moved.any())):
            yield "indicators", row

    def _examine(self, ticks: Ticks, moved: Flags, thorough: bool) -> list[Claim]:
        window = Window.of(ticks)
        claims = self.lasting.examine(window, ticks, moved & (window.allowance > 0.2), self.book, thorough)
        shares, weights = self.lasting.friction(window)
        self.indicators.note("friction", shares * self._usual_friction, weights)
        self.unsure = 0 if self.lasting.informed else self.unsure + 1
        if not self.contact.event:
            tracker = self.lasting.tracker
            self.contact.know(tracker.weights, self.lasting.burden, tracker.errors())
        return claims

    def _listen(self, ticks: Ticks, claims: list[Claim], parts: Floats) -> tuple[list[Claim], Floats]:
        """Adds what the spectrum and the reversals say."""
        if self.vibration and self.vibration.can_hear(self.samples):
            claims = claims + self.vibration.examine(
                self.samples, ticks[..., Column.VELOCITY], self.book, self.indicators
            )
            parts = np.maximum(parts, damp(self.vibration.strengths.max(axis=0)))
            self.listening_to = max(self.listening_to, self.windows + _LISTENING_ON * self.vibration.stirred)
        if self.backlash and not self.book.blames("position", "velocity"):
            claims = claims + self.backlash.examine(ticks, self.book, self.indicators)
            parts = np.maximum(parts, damp(self.backlash.strengths))
        return claims, parts

    def _report(self, collision: Collision) -> Output:
        model, joint = self.lasting.model, collision.joint
        channels = tuple(
            self.layout.efforts[each] for each in dict.fromkeys([joint, *np.argsort(-collision.peaks)[:2]])
        )
        gain, unit = (float(model["gains"][joint]), "Nm") if model["load_unit"] == "kg" else (1.0, self.layout.unit)
        claim = Claim(
            "collision", joint + 1, 1, channels, float(collision.peaks[joint]) / gain, collision.margin / gain, unit
        )
        # Only the ticks up to the one at hand, so that the plot does not depend on where frames were cut.
        ticks = self.ticks[: max(len(self.ticks) - (self.end_ns - collision.now_ns) // TICK_NS, 0)].copy()
        if len(ticks):
            loads = usual_loads(model, ticks)
            ticks[..., Column.RESIDUAL] -= (ticks[..., LOADS] * loads[self.contact.load % len(loads)]).sum(axis=2)
        shown = np.concatenate([self.shown[-_SHOWN_TICKS:], plots.measured_and_expected(ticks)])
        evidence = plots.plot_efforts(channels, shown, collision.now_ns - collision.start_ns)
        return "findings", finding_of(claim, collision.start_ns, collision.end_ns, evidence, ongoing=collision.ongoing)

    def _plot(self, ticks: Ticks, claim: Claim, onset_ns: int) -> tuple[Evidence, ...]:
        channel, age_ns = claim.channels[0], self.end_ns - onset_ns
        if channel not in self.layout.efforts:
            return (plots.plot_motion(channel, ticks, age_ns),)
        if claim.topic in ("vibration", "noisy"):
            return (plots.plot_samples(channel, self.samples, self.shown, age_ns),)
        return plots.plot_efforts(claim.channels, self.shown, age_ns)
