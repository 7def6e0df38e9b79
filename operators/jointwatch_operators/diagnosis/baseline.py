"""Learns a baseline from healthy data, and says what it can and cannot reveal."""

from collections.abc import Callable, Sequence

import numpy as np

from jointwatch.arms import Arm
from jointwatch.channels import count_joints
from jointwatch.errors import InputError
from jointwatch.findings import Cause
from jointwatch.tables import SECOND, Floats, Table, Times
from jointwatch_operators.contract import Model, Training
from jointwatch_operators.diagnosis import layout as columns
from jointwatch_operators.diagnosis.backlash import learn_backlash
from jointwatch_operators.diagnosis.coarse import learn_averages
from jointwatch_operators.diagnosis.fitting import Fit, fit_geometry, fit_harmonics, fit_to_target
from jointwatch_operators.diagnosis.heat import learn_heat
from jointwatch_operators.diagnosis.layout import Layout
from jointwatch_operators.diagnosis.motion import MOVING, SLOWEST_HZ, TICKS, Motion, Smoother, join
from jointwatch_operators.diagnosis.spectrum import learn_spectrum

VERSION = 1
MOST_JOINTS = 12

_LEAST_MOTION_S, _AMPLE_MOTION_S = 15, 120
_MOST_TICKS, _PIECE_TICKS = 8_000, 8 * TICKS
WARM_UP = 6.0
"""The °C by which the typical joint must have ranged for a baseline to cover cold and warm running."""

Runs = Sequence[tuple[Times, Floats]]


def learn_baseline(training: Training) -> Model:
    tables = [[table for table in run.tables() if len(table)] for run in training.runs]
    if not (tables := [run for run in tables if run]):
        raise InputError("there is no data to learn from")
    arm, layout = training.context.arm, _layout_of(tables[0][0].channels)
    if arm and len(arm.driven) != layout.joints:
        raise InputError(
            f"the arm {arm.name} has {len(arm.driven)} joints, but the data has {layout.effort} for {layout.joints}"
        )
    runs = _read(tables, layout)
    period_ns = float(np.median(np.concatenate([np.diff(times) for times, _ in runs])))
    seconds = np.concatenate([times for times, _ in runs]) / SECOND
    sparse = np.unique(seconds.astype(np.int64), return_index=True)[1]
    temperatures = np.concatenate([values[:, layout.columns(columns.TEMPERATURE)] for _, values in runs])
    heat = learn_heat(seconds[sparse], temperatures[sparse])
    model: Model = {
        "version": VERSION,
        "sensitivity": 1.0,
        "joints": layout.joints,
        "effort": layout.effort,
        "velocities": True,
        "heat": heat,
    }
    if "position" in layout.needs and period_ns <= 1.25 * SECOND / SLOWEST_HZ:
        model |= _learn_dynamics(runs, layout, arm, lambda: _told_gains(tables, layout), training.progress)
    else:
        model |= _learn_coarsely(runs, layout, period_ns)
    model["reveals"][Cause.OVERHEATING] = "" if heat else "the data has no joint temperatures"
    model["reveals"][Cause.SEQUENCE] = "this workflow does not follow a program's stages"
    model["reveals"] = {str(cause): model["reveals"].get(cause, "") for cause in Cause}
    if not heat:
        model["provisional"].append("With no joint temperatures, it is not known to cover cold and warm running.")
    elif (span := np.median(heat["range"][1] - heat["range"][0])) < WARM_UP:
        model["provisional"].append(f"It does not cover cold and warm running: the joints ranged over {span:.1f} °C.")
    return model


def _layout_of(channels: tuple[str, ...]) -> Layout:
    effort = max(("current", "torque"), key=lambda quantity: count_joints(channels, quantity))
    if not (joints := count_joints(channels, effort)):
        raise InputError(
            "the data has no current or torque: diagnosis needs current.1 or torque.1, and so on for each joint"
        )
    if joints > MOST_JOINTS:
        raise InputError(f"the data has {joints} joints, and diagnosis takes at most {MOST_JOINTS}")
    if 0 < (positions := count_joints(channels, "position")) < joints:
        raise InputError(f"the data lacks position.{positions + 1}")
    return Layout(joints, effort, ("position", effort) if positions else (effort,))


def _read(tables: Sequence[Sequence[Table]], layout: Layout) -> Runs:
    runs, lacked = [], np.zeros(len(layout.needed))
    for run in tables:
        values = np.concatenate([layout.read(table) for table in run])
        lacking = layout.lacking(values)
        whole, lacked = ~lacking.any(axis=1), lacked + lacking.sum(axis=0)
        if whole.sum() > 1:
            runs.append((np.concatenate([table.times for table in run])[whole], values[whole]))
    if not runs:
        raise InputError(
            f"{layout.needed[lacked.argmax()]} has no valid values" if lacked.any() else "the data is too short"
        )
    return runs


def _smooth(runs: Runs, layout: Layout) -> list[Motion]:
    """One for each unbroken stretch."""
    stretches: list[list[Motion]] = []
    for times, values in runs:
        stretches.append([])
        for motion in Smoother(layout).push(times, values):
            stretches.append([]) if motion is None else stretches[-1].append(motion)
    return [Motion._make(map(np.concatenate, zip(*parts, strict=True))) for parts in stretches if parts]


def _velocities_agree(stretches: Sequence[Motion]) -> bool:
    """Some drivers publish zeros for velocities, or another unit."""
    slip = sum(np.nansum(np.abs(stretch.slip)) for stretch in stretches)
    return bool(slip <= 0.5 * sum(np.nansum(np.abs(stretch.velocity - stretch.slip)) for stretch in stretches))


def _usable(stretches: Sequence[Motion]) -> tuple[Motion, float]:
    """At most `_MOST_TICKS`, in pieces from all over, and the seconds of motion that there were to choose from."""
    motion = join(stretches)
    moving = np.abs(motion.velocity).max(axis=1) > 2 * MOVING
    powered = motion.judged & ~motion.frozen.all(axis=1)
    ticks = np.arange(len(moving))
    lately = ticks - np.maximum.accumulate(np.where(moving, ticks, 0)) < 10 * TICKS
    rows = np.flatnonzero(powered & lately)
    pieces = -(-len(rows) // _PIECE_TICKS)
    chosen = np.linspace(0, pieces - 1, min(pieces, _MOST_TICKS // _PIECE_TICKS)).round()
    return motion.rows(rows[np.isin(np.arange(len(rows)) // _PIECE_TICKS, chosen)]), (moving & powered).sum() / TICKS


def _learn_dynamics(
    runs: Runs, layout: Layout, arm: Arm | None, told_gains: Callable[[], Floats], progress: Callable[[float], None]
) -> Model:
    stretches, notes = _smooth(runs, layout), []
    if not (velocities := _velocities_agree(stretches)):
        notes.append("The velocities do not match the positions, so they are not used. Check their unit and sign.")
        for _, values in runs:
            values[:, layout.columns(columns.VELOCITY)] = np.nan
        stretches = _smooth(runs, layout)
    motion, moving_s = _usable(stretches) if stretches else (None, 0.0)
    if motion is None or moving_s < _LEAST_MOTION_S:
        raise InputError(
            f"the data has only {moving_s:.0f} s of a program's motion, and a baseline needs {_LEAST_MOTION_S} s"
        )
    turning = np.abs(motion.velocity) > 2 * MOVING
    if (dead := (motion.frozen & turning).sum(axis=0) > 0.95 * turning.sum(axis=0) + 1).any():
        raise InputError(f"{layout.efforts[dead.argmax()]} does not change when its joint moves")
    progress(0.2)
    fit = None
    if arm:
        listed = np.array([1 / (joint.torque_per_ampere or np.nan) for joint in arm.driven])
        gains = np.where(np.isnan(listed), told_gains(), listed) if layout.effort == "current" else np.nan * listed
        fit = fit_geometry(arm, motion, gains, layout.effort == "torque")
        progress(0.6)
    if fit is None or fit.suspect:
        learnt = fit_harmonics(motion)
        if fit is None or fit.yields_to(learnt):
            fit = learnt
    progress(0.9)
    notes = _describe(fit, arm, moving_s) + notes
    model: Model = {"dynamics": fit.model, "backlash": learn_backlash(stretches), "notes": notes}
    model["velocities"] = velocities
    if "terms" in fit.model and np.isfinite(motion.target).all():
        guided = fit_to_target(fit)
        if guided.misfit < 1.3 * fit.misfit:
            model["guided"] = guided.model
            notes.append(
                f"Where the data has the controller's target {layout.effort}, that extends it to unseen poses."
            )
    model["spectrum"] = learn_spectrum(stretches)
    still = np.flatnonzero(turning.sum(axis=0) < 2 * TICKS) + 1
    model["provisional"] = [f"Joint {joint} hardly moved, so little is known of its friction." for joint in still]
    if moving_s < _AMPLE_MOTION_S:
        model["provisional"].append(f"It has seen only {moving_s:.0f} s of motion.")
    regression = fit.regression
    rubbing = np.abs(regression.drive.dry + regression.drive.viscous).max(axis=0) > 5 * regression.noise
    model["reveals"] = {
        Cause.FRICTION: "" if rubbing.any() else "the efforts show none, as where they are measured after the gears",
        Cause.VIBRATION: "" if model["spectrum"] else "the data comes at under 40 Hz, or in pieces that are too short",
        Cause.BACKLASH: "" if model["backlash"] else "it needs the motors' velocities beside the joints' positions",
    }
    return model


def _told_gains(tables: Sequence[Sequence[Table]], layout: Layout) -> Floats:
    """Amperes for a newton-metre, from the controller's target current and torque; NaN where they do not tell."""
    gains = np.full(layout.joints, np.nan)
    layouts = (Layout(layout.joints, name, ("position", name)) for name in ("target_current", "target_torque"))
    try:
        current, torque = (join(_smooth(_read(tables, each), each)) for each in layouts)
    except InputError:
        return gains
    if not np.array_equal(current.times, torque.times):
        return gains
    for joint, velocity in enumerate(current.velocity.T):
        terms = [torque.effort[:, joint], np.sign(velocity), velocity, current.acceleration[:, joint]]
        design = np.column_stack(terms)[moving := current.judged & (np.abs(velocity) > 0.15)]
        if len(design) > TICKS:
            weights, squares = np.linalg.lstsq(design, current.effort[moving, joint])[:2]
            spread = np.sqrt(squares.sum() * np.linalg.pinv(design.T @ design)[0, 0] * TICKS / len(design))
            gains[joint] = weights[0] if len(squares) and spread < 0.015 * weights[0] else np.nan
    return gains


def _describe(fit: Fit, arm: Arm | None, moving_s: float) -> list[str]:
    model, learnt = fit.model, f"Learnt from {moving_s:.0f} s of motion"
    if arm is None:
        notes = [
            f"{learnt}, with no description of the arm, so payloads are relative. Name the arm to have them in kg."
        ]
    elif "arm" not in model:
        notes = [
            f"{learnt}. The geometry of {arm.name} fits the data badly, so a learnt model stands in and payloads are "
            "relative. Check the description's signs, offsets, couplings and counterbalance."
        ]
    else:
        notes = [f"{learnt}, with the geometry of {arm.name}."]
        if (mounting := Arm.model_validate_json(model["arm"]).mounting) != arm.mounting:
            roll, pitch, _ = np.degrees(np.array(mounting, float))
            notes.append(
                f"The arm is not mounted as described: its base is rolled by {roll:.0f}° and pitched by {pitch:.0f}°."
            )
        if model["load_unit"] != "kg":
            notes.append("The description has neither masses nor torque constants, so payloads are relative.")
    if len(model["loads"]) > 1:
        lightest, *masses = model["load_scale"] * np.sort(model["loads"][:, 0])
        parts = ", ".join(f"{mass - lightest:.2g}" for mass in masses)
        notes.append(f"Carried parts are normal: {parts} {model['load_unit']}.")
    if (share := fit.regression.working.mean()) > 0.02:
        notes.append(f"Forces from the work are normal where the baseline shows them, for {share:.0%} of the time.")
    return notes


def _learn_coarsely(runs: Runs, layout: Layout, period_ns: float) -> Model:
    why = (
        f"the data comes at {SECOND / period_ns:.2g} Hz" if "position" in layout.needs else "the data has no positions"
    )
    averages = learn_averages(runs, layout)
    hidden = (Cause.PAYLOAD, Cause.COLLISION, Cause.VIBRATION, Cause.BACKLASH, Cause.MOTOR)
    reveals = dict.fromkeys(hidden, f"it needs positions at {SLOWEST_HZ:g} Hz or more, and {why}")
    if np.isinf(averages["margin"][2]).all():
        reveals[Cause.FRICTION] = "it needs velocities that the efforts follow"
    note = f"Since {why}, only averages over minutes are compared, and only while the robot works as in the baseline."
    return {"averages": averages, "notes": [note], "reveals": reveals, "provisional": []}
