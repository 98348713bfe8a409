"""Values that address one person or account, known by their content alone."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import TypeVar

from dtcore.model.features import Label

T = TypeVar("T")

_SAMPLE = 1000
_LONGEST = 320
_FEWEST_NUMBERS = 20

_ANYWHERE = re.compile(
    r"\w@[\w-]+\.\w"  # e-mail
    r"|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"  # UUID, or a hash
    r"|^(\d{1,3}\.){3}\d{1,3}$",  # IP address
    re.IGNORECASE,
)
_PHONE_EXTRAS = re.compile(r"^(tel|phone)\W*|\s*(x|ext\.?)\s*\d{1,6}$", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\s()./-]")
_WITHOUT_SEPARATORS = re.compile(
    r"\+\d{7,15}|\d{9,19}"  # phone, card and national numbers
    r"|\d{0,6}[X*•]{4,12}\d{4}"  # the same, masked
    r"|[A-Z]{2}\d{2}[A-Z\d]{11,30}"  # IBAN
    r"|[A-Z]{0,2}\d{6,17}[A-Z]{1,2}|[A-Z]{1,2}\d{8,}"  # national numbers with letters
    r"|\d{6}[A-Z+]?\d{3}[A-Z\d]"  # Finland
    r"|[A-Z]{5}\d{4}[A-Z]"  # India
    r"|[A-Z]{6}\d{2}[A-Z]\d{2}[A-Z]\d{3}[A-Z]"  # Italy
    r"|[A-Z]{4}\d{6}[A-Z]{6}[A-Z\d]\d"  # Mexico
)
_LOCAL_PHONE = re.compile(r"\d{3,4}[ -]\d{4}|\d\d( \d\d){3}")
_QUANTITY = re.compile(
    r"[+-]?\d+\.\d+|\d*[01] ?- ?\d+(00|99)"  # a decimal, or a band such as 10000-19999
    r"|(19|20)\d\d ?[-/] ?(19|20)\d\d"  # years
    r"|((19|20)\d\d[-/.]\d\d[-/.]\d\d|\d\d[-/.]\d\d[-/.](19|20)\d\d)( .*)?"  # dates
)
_COMPACT_TIME = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d([0-5]\d){0,2}(\d{3})?")
_EPOCH_SECONDS = 631_152_000, 2_208_988_800  # 1990 to 2040


def are_addresses(labels: Collection[Label]) -> bool:
    """Whether most distinct labels are e-mail addresses, UUIDs, or phone, bank or id numbers."""
    sample = [str(label).strip()[:_LONGEST] for label in _sample(labels)]
    if all(text.isdecimal() and not text.startswith("0") for text in sample):
        return are_long_codes(list(map(int, sample)))
    return 2 * sum(map(_is_address, sample)) > len(sample)


def are_long_codes(numbers: Collection[float]) -> bool:
    """Whether distinct whole numbers look like phone, card or national numbers.

    Those are long, all about as long, and not round. So are timestamps, which are told apart.
    """
    if len(numbers) < _FEWEST_NUMBERS:
        return False
    sample = [int(number) for number in _sample(numbers) if 0 < number < 10**19]
    lengths, most = Counter(len(str(n)) for n in sample), 0.8 * min(len(numbers), _SAMPLE)
    # A code that began with 0 has lost it, and phone numbers differ by a digit or two.
    alike = max(lengths[9], *(lengths[n] + lengths[n + 1] + lengths[n + 2] for n in range(10, 18)))
    is_round = 2 * sum(number % 10 == 0 for number in sample) > len(sample)
    return alike >= most and not is_round and not _are_timestamps(sample)


def _sample(labels: Collection[T]) -> list[T]:
    step = max(len(labels) // _SAMPLE, 1)
    return list(islice(labels, 0, step * _SAMPLE, step))


def _is_address(text: str) -> bool:
    if _ANYWHERE.search(text):
        return True
    text = _PHONE_EXTRAS.sub("", text)
    bare = _SEPARATORS.sub("", text).upper()
    is_number = _WITHOUT_SEPARATORS.fullmatch(bare) or _LOCAL_PHONE.fullmatch(text)
    return bool(is_number) and not _QUANTITY.fullmatch(text)


def _are_timestamps(numbers: list[int]) -> bool:
    first, last = _EPOCH_SECONDS
    low, high = min(numbers), max(numbers)
    since_epoch = any(first * unit <= low and high <= last * unit for unit in (1, 1e3, 1e6, 1e9))
    return since_epoch or all(_COMPACT_TIME.fullmatch(str(number)) for number in numbers)
