"""Our reading of serialised messages, against rosbags' own."""

import random

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from jointwatch.files.jointstates import read_alike
from jointwatch.files.ros import FIELDS
from tests.files.recordings import JOINT_STATE
from tests.fuzzing import mutated, seeds


def messages(dice, form):
    """Each serialised message, with its stamp and its values by heading."""
    store = get_typestore(Stores.ROS1_NOETIC if form == "ros1" else Stores.ROS2_HUMBLE)
    state, header, time = (
        store.types[name] for name in (JOINT_STATE, "std_msgs/msg/Header", "builtin_interfaces/msg/Time")
    )
    arms = [dice.sample(["a", "b", "elbow", "wrist_1", "épaule", ""], dice.randrange(5)) for _ in range(4)]
    for count in range(100):
        names, stamp = dice.choice(arms), dice.randrange(2**31 * 10**9)
        fields = [[dice.random() for _ in range(dice.choice([len(names), len(names), 0, 1]))] for _ in FIELDS]
        extra = {"seq": count} if form == "ros1" else {}
        top = header(stamp=time(*divmod(stamp, 10**9)), frame_id=dice.choice(["", "base", "tool", "world"]), **extra)
        message = state(top, names, *(np.array(field, dtype=float) for field in fields))
        if form == "ros1":
            content = store.serialize_ros1(message, JOINT_STATE)
        else:
            content = store.serialize_cdr(message, JOINT_STATE, little_endian=form == "cdr")
        whole = [(field, values) for field, values in zip(FIELDS, fields, strict=True) if len(values) == len(names)]
        cells = {f"{name}/{field}": values[at] for field, values in whole for at, name in enumerate(names)}
        yield bytes(content), (stamp, cells)


def read(contents, form):
    return {
        row: (alike.stamps[at], {name: values[at] for name, values in alike.columns.items()})
        for alike in read_alike(contents, form == "ros1")
        for at, row in enumerate(alike.rows)
    }


@pytest.mark.parametrize("form", ["ros1", "cdr", "big-endian cdr"])
def test_mixed_messages_read_as_they_were_written_and_fuzzed_ones_spoil_no_other(form):
    for seed in seeds(4):
        dice = random.Random(seed)
        contents, expected = zip(*messages(dice, form), strict=True)
        assert read(contents, form) == dict(enumerate(expected))
        found = read([sent for content in contents for sent in (mutated(dice, content), content[:-4], content)], form)
        assert [found[row] for row in range(2, 300, 3)] == list(expected)
        assert found.keys().isdisjoint(range(1, 300, 3))
