"""Seeded damage to good bytes. `FUZZ=100 pytest -k fuzz` tries a hundred times as many cases."""

import os

_EDGES = [0, 1, 2, 3, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 0x7FF0 << 48, 2**63, 2**64 - 1]


def seeds(count):
    return range(count * int(os.environ.get("FUZZ", "1")))


def mutated(dice, data, words=()):
    """The bytes after one to four changes, which may put in some of the format's own `words`."""
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at, other = (dice.randint(0, len(data)) for _ in range(2))
        size = dice.choice([1, 1, 2, 4, 8])
        match dice.randrange(8):
            case 0:
                data[at : at + 1] = bytes(byte ^ 1 << dice.randrange(8) for byte in data[at : at + 1])
            case 1:
                data[at : at + size] = dice.randbytes(size)
            case 2:
                data[at : at + size] = (dice.choice(_EDGES) % 256**size).to_bytes(size, dice.choice(["big", "little"]))
            case 3:
                del data[at : at + size]
            case 4:
                data[at:at] = data[other : other + dice.randrange(64)]
            case 5:
                data[at:at] = data[at : at + size] * dice.choice([1, 30, 3_000])
            case 6 if dice.random() < 0.3:
                del data[at:]
            case _:
                data[at : at + dice.randrange(size)] = dice.choice(words) if words else dice.randbytes(size)
    return bytes(data)
