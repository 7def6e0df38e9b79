"""Damage behind a good checksum, as a faulty sender makes it: the server takes a sound frame, or says why not."""

import random
import struct
import zlib
from collections import Counter

import numpy as np
import pytest

from jointwatch import codec
from jointwatch.errors import InputError
from jointwatch.frames import Frame
from jointwatch.tables import SECOND, Table
from jointwatch.uplink import Envelope, decode_batch, encode_batch
from jointwatch_services.telemetry.writing import prepare
from tests.fuzzing import mutated, seeds

pytestmark = pytest.mark.filterwarnings("error")


def good_frames():
    """Values of each kind that pcodec has a mode for."""
    noise = np.random.default_rng(0)
    for rows in (1, 7, 300):
        wave = np.sin(np.arange(rows) / 9)
        kinds = [wave.round(4), wave.astype(np.float32), noise.normal(size=rows), np.full(rows, np.nan)]
        kinds += [noise.choice([0.1, np.pi, 1e9], rows), np.resize(noise.normal(size=11), rows)]
        times = 1_700_000_000 * SECOND + np.cumsum(noise.integers(1, 20, rows)) * 1_000_000
        names = ("current.1", "current.2", "a", "safety_mode", "b", "c")
        yield codec.encode(Frame("r1", "controller", 5, 7, Table(times, names, np.column_stack(kinds)), "a gap"))


def damaged(dice, data):
    """One part is damaged, and the lengths and checksum around it are made to fit."""
    fixed, lengths, parts, at = data[5:41], struct.unpack_from("<BBBI", data, 41), [], 48
    for length in lengths:
        parts.append(data[at : (at := at + length)])
    while at < len(data):
        parts.append(data[at + 4 : (at := at + 4 + struct.unpack_from("<I", data, at)[0])])
    which = dice.randrange(-1, len(parts))
    if which < 0:
        fixed = mutated(dice, fixed).ljust(36)[:36]
    elif which == 3:
        parts[3] = zlib.compress(mutated(dice, zlib.decompress(parts[3], -15), [b"\n", b".", b"\0"]), wbits=-15)
    else:
        parts[which] = mutated(dice, parts[which])[: 255 if which < 3 else None]
    blocks = (struct.pack("<I", len(block)) + block for block in parts[4:])
    body = b"".join([fixed, struct.pack("<BBBI", *map(len, parts[:4])), *parts[:4], *blocks])
    body = mutated(dice, body) if dice.random() < 0.1 else body
    return data[:1] + struct.pack("<I", zlib.crc32(body)) + body


def test_a_fuzzed_frame_is_refused_or_is_one_that_could_have_been_written():
    good, outcomes = list(good_frames()), Counter()
    for seed in seeds(8_000):
        dice = random.Random(seed)
        data = damaged(dice, dice.choice(good))
        try:
            header = prepare(data).header
        except codec.FrameError as error:
            outcomes["samples" if "samples" in str(error) else "header"] += 1
            continue
        outcomes["taken"] += 1
        frame = codec.decode(data)
        again = codec.encode(frame)
        assert (codec.peek(again), codec.decode(again)) == (header, frame), seed
    assert min(outcomes[kind] for kind in ("samples", "header", "taken")) > 500


def test_a_fuzzed_batch_is_refused_or_holds_messages():
    good, taken = encode_batch([Envelope("frames", f"r{number}", b"abc" * number) for number in range(4)]), 0
    for seed in seeds(5_000):
        try:
            envelopes = decode_batch(mutated(random.Random(seed), good, [b"\x91", b"\x93", b"\xc0", b"\xd6\xff"]))
        except InputError:
            continue
        taken += 1
        assert decode_batch(encode_batch(envelopes)) == envelopes, seed
    assert taken > 50
