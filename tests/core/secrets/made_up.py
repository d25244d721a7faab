"""Parts of made-up secrets. The tests put them together, so that no scanner finds a whole one in the repository."""

from goldenfish.core.secrets.redaction import Redactor

NOISE = "q7Zr2Kx9" + "Lm4Vb8Tn" + "3Wc6Yd1P" + "f5Hs0JgA" + "uE2i"
HEX = ("9f3b" + "07ac" + "e51d" + "48b2" + "c6") * 4


def noise(length):
    return (NOISE * 9)[:length]


def digits_of_hex(length):
    return (HEX * 3)[:length]


def redact(text, patterns=()):
    redactor = Redactor(patterns)
    return redactor("", text), redactor.found
