"""Damaged copies of a text file."""

import random
import re

WORDS = [
    *("", " ", "\n", ",", ":", '"', "#", "*", "%s", "\0", "é", "²", "x", "0", "-1", "0.5", "1,5"),
    *("nan", "inf", "1e308", "1e-320", "1e12", "9" * 30, "1_0"),
]


def mutations(text, count):
    """Each has one or two words replaced, repeated or swapped, or its end cut off."""
    chance = random.Random(0)
    for _ in range(count):
        parts = re.split(r"([\s,:])", text)
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(parts))
            parts[place] = chance.choice([*WORDS, *chance.choices(parts, k=8)])
        content = "".join(parts).encode()
        yield content[: chance.randrange(len(content))] if chance.random() < 0.1 else content
