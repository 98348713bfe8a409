"""The texts that stand for a missing value in a file."""

from collections.abc import Collection

from dtcore.model.features import MISSING, fold


def missing_among(texts: Collection[str]) -> list[str]:
    """Which of a text column's distinct cells mean missing. Among two-letter codes, NA is one."""
    tokens = {text for text in texts if fold(text) in MISSING}
    others = [text for text in texts if text not in tokens]

    def is_code(token: str) -> bool:
        alike = sum(
            len(text) == 2
            and text.isascii()
            and text.isalpha()
            and text.isupper() == token.isupper()
            for text in others
        )
        return alike > len(others) / 2

    return sorted(token for token in tokens if not (fold(token) == "na" and is_code(token)))
