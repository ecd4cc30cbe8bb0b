"""Tells when two texts say the same thing in the same words."""

import unicodedata

_PAUSES = ",;.!"


def wording(text: str) -> str:
    """A text without its spacing, its last full stop, a leading "the" and the capitals that start words.

    All else may carry meaning, as in "load > 5", "-5", "MB", "PATH" and "/var/App". Code keeps its lines.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if "\n" in text:
        return text
    words = text.removesuffix(".").split()
    plain = [word.lower() if word.istitle() and word.rstrip(_PAUSES).isalpha() else word for word in words]
    return " ".join(plain).removeprefix("the ")
