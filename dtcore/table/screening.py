"""The columns of a file that a tree could memorise but not learn from."""

import re

import numpy as np

from dtcore.errors import quote
from dtcore.model.features import MISSING, Kind, fold
from dtcore.model.nodes import Floats
from dtcore.table.columns import Column
from dtcore.table.table import MAX_CATEGORIES

IDENTIFIER = "identifier"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|number|key|index|idx|row|uuid)\W*$|^id[\W_]|^unnamed: |^#$)"
    r"|[a-z](ID|Id|No|Number|Key)$|编号|序号"
)
# This matches a heading's words, in lower case and run together. Alone, the word for a thing often
# heads its amount or its kind, as "loan" and "policy" do.
_PARTY_NAME = re.compile(
    r"(cust(omer)?|client|patient|user|member|person|participant|respondent|borrower|applicant"
    r"|employee|student|policyholder)(id|uuid|no|nr|nbr|num|number|key|code|ref|name)?"
    r"|(account|acct|policy|loan|contract|claim|case|household|subject)(id|no|nr|nbr|number|ref)"
    r"|(id|uuid|guid)(customer|client|patient|user|pol|policy)?"
)
_MAY_NAME_IDENTIFIER = re.compile(
    r"(num|nbr|nr|number|nummer|n[uú]mero|code|#)$|(^|[\W_])(id|ref|reference|serial|seq|pk)([\W_]|$)"
    r"|(order|record|rec|row|trans(action)?|txn|invoice|ticket|serial|app(lication)?)(id|no)$",
    re.IGNORECASE,
)
_AMOUNT_NAME = re.compile(
    r"amount|amt|price|cost|value|income|salary|revenue|sales|turnover|assets|balance|debt|limit"
    r"|budget|profit|total|sum(?![a-z])|volume|market.?cap|gdp|population|bytes|size|premium"
    r"|principal|exposure|equity|liabilities|capital|payment|payout|paid|incurred|reserve|loss"
    r"|deposit|collateral|earnings|wage|spend|expens|worth|ebit|cash",
    re.IGNORECASE,
)
_ACCOUNT_NAME = re.compile(r"(account|acct|card|iban|phone|mobile|ssn)\W*$", re.IGNORECASE)
_FRAME_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)?|__null_dask_index__")
"""What pandas and Dask call the index of a frame that they saved."""
_HAS_WORD_ID = re.compile(r"(?i:[\W_](id|uuid|guid)\W*$|^id[\W_])|[a-z](ID|Id)$|编号")
_PERSONAL_NAME = re.compile(r"name|e-?mail|phone|address|姓名", re.IGNORECASE)
_WITH_UNIT = re.compile(r"\s*[+-]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,11})")
_FEWEST_ROWS = 10
"""In fewer rows, values are often all different by chance."""
_FEWEST_SERIALS = 100
_FEWEST_PARTIES = 20
"""With fewer values, a column headed "customer" holds kinds of customer."""


def reason_to_leave_out(column: Column, kind: Kind) -> str | None:
    """Why this column is no feature, or None if it is one."""
    if kind not in (Kind.NUMERIC, Kind.CATEGORICAL):
        return None
    reason = _screen_numbers(column) if kind is Kind.NUMERIC else _screen_texts(column)
    return reason or (IDENTIFIER if is_repeating_identifier(column, kind) else None)


def is_frame_index(name: str) -> bool:
    return _FRAME_INDEX.fullmatch(name) is not None


def identifier_warning(column: Column, kind: Kind) -> str | None:
    """A sentence about a frame's column that would be left out of a file for its heading."""
    if not (named_like_identifier(column.name) and reason_to_leave_out(column, kind)):
        return None
    return (
        f"Warning: column {quote(column.name)} looks like an identifier, which a tree can only "
        "memorise. Leave it out with --ignore."
    )


def named_like_identifier(name: str) -> bool:
    return _names_party(name) or any(
        pattern.search(name) for pattern in (_IDENTIFIER_NAME, _HAS_WORD_ID)
    )


def named_like_amount(name: str) -> bool:
    """Whether a heading is like "premium", and unlike "payment_no" or "payment card"."""
    if not _AMOUNT_NAME.search(name) or named_like_identifier(name):
        return False
    return not (_MAY_NAME_IDENTIFIER.search(name) or _ACCOUNT_NAME.search(name))


def is_repeating_identifier(column: Column, kind: Kind) -> bool:
    """Whether the heading and the number of values show an identifier, however often each comes.

    Any other id, such as a store's, is a category unless its many values have few rows each.
    """
    is_party = _names_party(column.name)
    if kind not in (Kind.NUMERIC, Kind.CATEGORICAL) or not (
        is_party or _HAS_WORD_ID.search(column.name)
    ):
        return False
    if kind is Kind.NUMERIC:
        values = column.numbers().values
        values = values[~np.isnan(values)]
        if not (values == np.floor(values)).all():
            return False
    n_distinct, n_known = len(column.counts), sum(column.counts.values())
    return n_distinct >= _FEWEST_PARTIES if is_party else n_distinct > max(100, n_known / 10)


def _names_party(name: str) -> bool:
    return _PARTY_NAME.fullmatch(re.sub(r"[\W_]", "", name.lower().replace("#", "no"))) is not None


def unit_warning(column: Column) -> str | None:
    """A sentence about a text column whose cells are all a number and the same unit."""
    units, n_distinct = set(), 0
    for text in map(str, column.labels().distinct):
        if fold(text) not in MISSING:
            if (found := _WITH_UNIT.fullmatch(text)) is None:
                return None
            units.add(fold(found[1]))
            n_distinct += 1
    if len(units) != 1 or n_distinct < _FEWEST_ROWS:
        return None
    return (
        f"Warning: column {quote(column.name)} is read as text, because {quote(units.pop())} "
        "follows each number. To have it read as numbers, remove that unit from the cells."
    )


def _screen_numbers(column: Column) -> str | None:
    values = column.numbers().values
    values = values[~np.isnan(values)]
    named = bool(_IDENTIFIER_NAME.search(column.name))
    if len(values) < (3 if named else _FEWEST_ROWS) or not (values == np.floor(values)).all():
        return None
    if values[0] in (0, 1) and (values == values[0] + np.arange(len(values))).all():
        return "row number"
    distinct = np.unique(values)
    named |= len(values) >= _FEWEST_PARTIES and bool(_MAY_NAME_IDENTIFIER.search(column.name))
    if named and len(distinct) > 0.9 * len(values):
        return IDENTIFIER
    is_unique = len(distinct) == len(values) >= _FEWEST_SERIALS
    return IDENTIFIER if is_unique and _are_serial(distinct, column.name) else None


def _are_serial(distinct: Floats, name: str) -> bool:
    """Whether sorted whole numbers were handed out: in one run, or long and close together."""
    low, high = int(distinct[0]), int(distinct[-1])
    if high - low + 1 == len(distinct):
        return low in (0, 1) or low >= 10_000  # and so no years or ages
    if named_like_amount(name):
        return False
    is_date = low > 19_000_000 and high < 21_000_000
    return low >= 10**7 and high < min(1.25 * low, 10**9) and not is_date  # Unix times are longer


def _screen_texts(column: Column) -> str | None:
    counts = {str(text): n for text, n in column.counts.items() if fold(str(text)) not in MISSING}
    n_distinct, n_known = len(counts), sum(counts.values())
    if n_distinct >= _FEWEST_ROWS and n_distinct > n_known / 2:
        if sum(len(text.split()) for text in counts) >= 5 * n_distinct:
            return "free text"
        if n_distinct > 0.9 * n_known or n_distinct > max(100, 2 / 3 * len(column.labels().codes)):
            return IDENTIFIER
    # Names repeat, so only the heading shows that the model would list people.
    if n_distinct > max(100, n_known / 10) and _PERSONAL_NAME.search(column.name):
        return IDENTIFIER
    return IDENTIFIER if n_distinct > MAX_CATEGORIES else None
