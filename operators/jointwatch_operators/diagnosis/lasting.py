"""Lasting faults of the dynamics: payload, friction, a weak motor, a sensor's offset, or none that is known."""

from collections.abc import Iterator

import numpy as np

from jointwatch.findings import Cause
from jointwatch.tables import Floats
from jointwatch_operators.contract import Model, Stateful
from jointwatch_operators.diagnosis.cases import WATCH, Casebook, Claim, damp
from jointwatch_operators.diagnosis.hypotheses import KINDS, LOAD, PER_JOINT, Verdict, joint_and_kind, number_of
from jointwatch_operators.diagnosis.layout import Layout
from jointwatch_operators.diagnosis.motion import Flags
from jointwatch_operators.diagnosis.ticks import LOADS, Column, Ticks
from jointwatch_operators.diagnosis.tracker import Tracker, Window

_SIGMAS = {"load": 4.0, "friction": 3.7, "motor": 5.0, "offset": 7.0}
"""How many standard deviations make an alarm."""
_LEAST = {"friction": 0.17, "motor": 0.08, "offset": 0.3}
"""And how large the fault must be, as a share of the joint's friction or, for the motor, its effort."""

# How far a healthy joint's friction, its viscous part, its gain and its offset stray from the baseline's: by itself,
# and together with all the others, with and without thermometers.
_OWN = np.array([0.028, 0.03, 0.005, 0.01])
_SHARED, _SHARED_BLIND = np.array([0.03, 0.03, 0.007, 0]), np.array([0.12, 0.2, 0.007, 0])
_OWN_A_DEGREE, _SHARED_A_DEGREE = np.array([0, 0.003, 0.0007, 0]), np.array([0.003, 0.008, 0, 0])
"""What each °C beyond the baseline's range adds."""


class Lasting(Stateful):
    remembers = ("tracker", "strange", "parts", "informed", "burden", "redeclared")

    def __init__(self, model: Model, layout: Layout, temperatures: Floats | None, sensitivity: float) -> None:
        """`temperatures` are the least and most that the baseline saw."""
        self.model, self.layout, self._temperatures, self._sensitivity = model, layout, temperatures, sensitivity
        self.tracker = Tracker(layout.joints, model["load_shape"], model["least_load"])
        least = np.tile([_LEAST[kind] for kind in KINDS], (layout.joints, 1))
        least[:, KINDS.index("offset")] *= model["friction"]
        self._least = np.concatenate([[model["least_load"], *[np.inf] * 3], least.ravel()])
        self._sigmas = np.array([_SIGMAS["load"]] * 4 + [_SIGMAS[kind] for kind in KINDS] * layout.joints)
        self._either_way = np.array([True] * 4 + [kind == "offset" for kind in KINDS] * layout.joints)
        self._kinship = _kinship(model["friction"])
        self.strange, self.parts = np.zeros((2, layout.joints))
        """How badly each joint has belied every explanation, and the strongest claim that involves it."""
        self.informed = False
        """Whether the evidence is enough to have shown a plain fault."""
        self.burden = 0.0
        """The largest strange load of late, whose effort the model gets only roughly right."""
        self.redeclared = 0.0
        """By how many kilograms the declared load has lately differed from all of the baseline's."""

    def examine(self, window: Window, ticks: Ticks, moved: Flags, book: Casebook, thorough: bool) -> list[Claim]:
        """Unless `thorough`, a window that holds no surprise is only added to the sums."""
        model, tracker = self.model, self.tracker
        declared = float(ticks[-1, 0, Column.DECLARED])
        change = 0.0 if model["declared"] is None else float(np.abs(model["declared"][:, 0] - declared).min())
        self.redeclared = float(np.fmax(0.95 * self.redeclared, change))
        surprise = tracker.add(window)
        if not thorough and surprise.max() < 3:
            self.strange = 0.85 * self.strange
            return []
        weights, foreseen, misfit = tracker.weights, tracker.faults, tracker.misfit
        verdict = tracker.solve(self._nuisance(ticks[-1, :, Column.TEMPERATURE]), self._habits(book), self._sensitivity)
        self.burden = max(0.9 * self.burden, abs(float(tracker.weights[0, Column.LOAD])))
        limits = np.maximum(self._least, self._sigmas * verdict.spreads) / self._sensitivity
        strengths = np.where(self._either_way, np.abs(verdict.sizes), verdict.sizes) / limits
        # A tool that the baseline carried undeclared seems to go missing when it is declared at last.
        if self.redeclared > 0.005 and abs(verdict.sizes[LOAD] + model["undeclared"]) < 0.35 * model["undeclared"]:
            strengths[LOAD] = 0
        bearing = np.sqrt(np.abs(tracker.sums[:, Column.LOAD, Column.LOAD]))
        load = strengths[LOAD] * bearing / (bearing.max() + 1e-30)
        self.parts = np.maximum(damp(strengths[4:].reshape(-1, len(KINDS)).max(axis=1)), load)
        plain = limits * self._sensitivity < 2.5 * self._least
        self.informed = bool(plain[LOAD] or 2 * plain[number_of(0, "friction") :: len(KINDS)].sum() > moved.sum())
        claims = []
        for each, rivalled in verdict.chosen.items():
            # Only a window that the estimate from earlier windows foretold bears a fault out.
            if each in foreseen and strengths[each] >= WATCH:
                with_it = window.squares(weights)
                gains = (window.squares(weights - foreseen[each]) - with_it) / misfit
                if gains.sum() > max(2, 0.7 * ((with_it - window.allowance) / misfit).sum()):
                    claims.append(self._claim(each, WATCH if rivalled else float(strengths[each]), verdict))
        if book.cases:
            self._deny(verdict, moved, book)
        return [*claims, *self._unexplained(window, surprise, moved, book)]

    def friction(self, window: Window) -> tuple[Floats, Floats]:
        """Each joint's friction in this window, as a share of the model's and weighted, and its weight.

        Weights that sum to 1 make a mean that is good to 3%.
        """
        weights, row = self.tracker.weights, window.sums[:, Column.FRICTION] * 0.03**2
        others = (row[:, LOADS] * weights[:, LOADS]).sum(axis=1) + row[:, Column.RIGID] * weights[:, Column.RIGID]
        return row[:, Column.FRICTION] + row[:, Column.RESIDUAL] - others, row[:, Column.FRICTION]

    def _nuisance(self, warmth: Ticks) -> Floats:
        """The covariance of a healthy robot's signatures just now."""
        model, joints, weights = self.model, self.layout.joints, self.tracker.weights
        own, shared = np.empty((2, joints, PER_JOINT))
        own[:], shared[:] = _OWN, _SHARED_BLIND
        own[:, 2:] *= model["model_error"] ** 2
        own[:, 3] *= model["friction"]
        if self._temperatures is not None and np.isfinite(warmth).all():
            beyond = np.maximum(np.maximum(self._temperatures[0] - warmth, warmth - self._temperatures[1]), 0)[:, None]
            own, shared = own + _OWN_A_DEGREE * beyond, _SHARED + _SHARED_A_DEGREE * beyond
        # Joints do not warm up alike, and a strange load also loads their bearings.
        typical = np.sort(weights[:, Column.FRICTION] + weights[:, Column.VISCOUS] / 2)[(joints - 1) // 2]
        own[:, 0] += 0.25 * abs(typical) + min(0.0005 * self.burden / model["least_load"], 0.03)
        if self.burden:
            error = 0.4 * self.burden * model["load_error"]
            own[:, 0] += error / model["friction"]
            own[:, 3] += error
        if len(model["loads"]) > 1:
            # A part goes one way only, so an error in its weight or its centre looks like friction.
            part, borne = np.ptp(model["loads"][:, 0]) / model["friction"], self.tracker.borne
            if "terms" in model:
                own[:, 0] += 0.2 * part * borne()
            else:
                levers = np.sqrt(sum((lever * borne(1 + axis)) ** 2 for axis, lever in enumerate(model["load_shape"])))
                own[:, 0] = np.hypot(own[:, 0], 0.025 * part * levers)
        own[:, 2] += 0.1 * np.minimum(model["gain_doubt"], 0.2)
        mass = 0.12 * model["least_load"] + 0.03 * np.abs(model["loads"][:, 0]).max()
        mass += model["declared_doubt"] * self.redeclared
        load = mass * np.concatenate([[1], model["load_shape"]]) + model["load_doubt"]
        covariance: Floats = np.diag(np.concatenate([load, own.ravel()]) ** 2)
        covariance[4:, 4:] += shared.reshape(-1, 1) * shared.ravel() * self._kinship
        return covariance

    def _habits(self, book: Casebook) -> Floats | float:
        """Friction and a weak motor can be hard to tell apart, so a joint keeps the name that its alarm has."""
        if not book.cases:
            return 0.0
        prices = np.zeros(len(self._least))
        for joint in range(self.layout.joints):
            friction, motor = (book.reported(joint + 1, cause) for cause in (Cause.FRICTION, Cause.MOTOR))
            prices[number_of(joint, "motor")] = -6 if motor else 15 * friction
        return prices

    def _claim(self, hypothesis: int, strength: float, verdict: Verdict) -> Claim:
        model, efforts = self.model, self.layout.efforts
        size, margin = float(verdict.sizes[hypothesis]), 2 * float(verdict.spreads[hypothesis])
        if hypothesis == LOAD:
            channels = tuple(efforts[joint] for joint in np.argsort(-self.tracker.borne())[:3])
            scaling = max(model["gain_doubt"].min(), 0.02 * model["model_error"] ** 3)
            carried = [model["loads"][:, 0], *(() if model["declared"] is None else [model["declared"][:, 1]])]
            parts = np.concatenate([masses - masses.min() for masses in carried])
            topic = "heavier" if size > 0 else "missing" if (np.abs(parts + size) < 0.2 * parts).any() else "lighter"
            scale, margin = model["load_scale"], float(np.hypot(margin, 2 * size * scaling))
            return Claim(topic, None, strength, channels, size * scale, margin * scale, model["load_unit"])
        joint, kind = joint_and_kind(hypothesis)
        if kind == "motor":
            size, margin = size / (1 + size), margin / (1 + size) ** 2
        if kind == "offset" and "terms" in model:
            # A steady error is also how a learnt model fails in a new pose.
            strength = WATCH
        scale, unit = (1, self.layout.unit) if kind == "offset" else (100, "%")
        torn = hypothesis in verdict.torn
        return Claim(kind, joint + 1, strength, (efforts[joint],), size * scale, margin * scale, unit, torn=torn)

    def _deny(self, verdict: Verdict, moved: Flags, book: Casebook) -> None:
        most = np.abs(verdict.sizes) + verdict.spreads
        book.deny(Cause.PAYLOAD, None, most[LOAD] * self.model["load_scale"])
        for joint in np.flatnonzero(moved).tolist():
            book.deny(Cause.FRICTION, joint + 1, 100 * most[number_of(joint, "friction")])
            book.deny(Cause.MOTOR, joint + 1, 100 * most[number_of(joint, "motor")])

    def _unexplained(self, window: Window, surprise: Floats, moved: Flags, book: Casebook) -> Iterator[Claim]:
        """A joint whose windows keep belying the best explanation so far. One finding covers all such joints."""
        sizes = np.sqrt(surprise * window.allowance / (window.sums[:, Column.OFFSET, Column.OFFSET] + 1e-30))
        least = 0.25 * self.model["friction"] * self.model["model_error"]
        excess = np.minimum(np.sqrt(surprise) / 4, sizes / least) * self._sensitivity
        self.strange = self.strange + 0.15 * moved * (np.minimum(excess, 2) - self.strange)
        joint, explained = int(self.strange.argmax()), book.explains()
        if explained or self.strange[joint] < WATCH / 2:
            book.deny(Cause.UNKNOWN, None)
        elif excess[joint] >= WATCH:
            channels, size = (self.layout.efforts[joint],), float(sizes[joint])
            yield Claim(
                "unknown", None, float(self.strange[joint]), channels, size, size / 2, self.layout.unit, patience=15
            )
        self.parts = np.maximum(self.parts, damp(self.strange))


def _kinship(friction: Floats) -> Floats:
    """How the shared changes of two joints' signatures go together: large gears warm up unlike small ones."""
    size = np.log(friction) - np.log(friction).mean()
    alike = 1 + 0.25 * np.outer(size, size) / max(float(np.abs(size).max()) ** 2, 0.5)
    return np.kron(alike, np.eye(PER_JOINT)).astype(float)
