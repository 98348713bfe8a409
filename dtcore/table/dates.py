"""The dates that texts spell. An order of day and month is never guessed."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dtcore.errors import DataError, quote
from dtcore.model.features import MISSING
from dtcore.model.nodes import Floats
from dtcore.table.columns import DAY, LAST_SECOND, Column, Dates, Order

_ORDERS: tuple[Order, ...] = ("ymd", "dmy", "mdy")
_MONTH_NAMES = (  # in English, German, French, Spanish, Portuguese, Italian and Dutch
    "january januar janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, 5, None)
    if name[:length] != "jui"  # June or July
}
_NAME = r"\p{Latin}{3,10}"
_YEAR = "((?:1[89]|2[01])[0-9]{2})"
_MONTH = "(0?[1-9]|1[0-2])"
_RESPELLINGS = (
    (r"\s+(?:of |de )?", " "),
    (r"(\p{Latin})\.([^0-9])", "${1}${2}"),  # Jan. 31, and 2 p.m.
    (r"\.$", ""),
    (rf"^(?:{_NAME} )?({_NAME} [0-9]{{1,2}}) ([0-9:]{{8}})( utc| gmt)? {_YEAR}$", "${1} ${4} ${2}"),
    (rf"^([0-9]{{1,2}})({_NAME})([0-9]{{2,4}})", "${1} ${2} ${3}"),  # SAS's 31JAN2024
    (rf"^{_YEAR}([0-9]{{2}})([0-9]{{2}})t([0-9]{{2}})([0-9]{{2}})", "${1}-${2}-${3}t${4}:${5}:"),
    (":$", ""),
    # A month or a quarter is the day on which it starts.
    (rf"^{_YEAR}(?:[-/m]|-m|[年년] ?){_MONTH}[月월]?$", "${1}-${2}-01"),
    (rf"^{_MONTH}[-/]{_YEAR}$", "${2}-${1}-01"),
    (rf"^{_YEAR}[-/ ]?({_NAME})$", "${1}-${2}-01"),
    (rf"^({_NAME})(?:[-/, ] ?)?{_YEAR}$", "${2}-${1}-01"),
    (r"^(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(?:-| ?')?([0-9]{2})$", "1 ${1} ${2}"),
    (rf"^q([1-4])[-/ ]?{_YEAR}$", "${2}q${1}"),
    *((rf"^{_YEAR}[-/ ]?q{n + 1}$", f"${{1}}-{3 * n + 1}-01") for n in range(4)),
)
"""Patterns of lower-case text and their replacements, which in turn lead to what `_DATE` reads."""
_FIELD = rf"[0-9]{{1,4}}|{_NAME}"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>{_FIELD})(?:st|nd|rd|th)?(?P<gap>[-/. 年년]) ?"
    rf"(?P<b>{_FIELD})(?:st|nd|rd|th)?[-/., 月월] ?"
    r"(?P<c>[0-9]{1,4})[日일]?"
    r"(?:(?:t|:|,? (?:at )?)(?P<hour>[01]?[0-9]|2[0-3])[:.](?P<minute>[0-5][0-9])"
    r"(?:[:.](?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?P<half>am|pm)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone>[01][0-9]):?(?P<zone_minute>[0-5][0-9])?)?)?$"
)
_PIVOT = 69  # as in POSIX, two-digit years run from 1969 to 2068


def any_date(texts: list[str]) -> bool:
    """Whether any of a few texts has the shape of a date."""
    numbered = [text for text in set(texts) if any(map(str.isdigit, text))]
    return bool(numbered) and _fields(pl.Series(numbered))["a"].is_not_null().any()


def count_dates(cells: pl.Series, date_format: str | None) -> int:
    """How many cells are dates in any order, so that a wrong format is an error and hides none."""
    texts, counts = cells.alias("text").value_counts()
    readings = [] if date_format is None else [*_readings(texts, date_format).values()]
    readings += _readings(texts, None).values()
    return int(counts.to_numpy()[~np.isnan(readings).all(axis=0)].sum())


def read_dates(
    column: Column,
    recorded: Order | None,
    date_format: str | None = None,
    head: pl.Series | None = None,
) -> Dates:
    """A column's texts as UTC seconds.

    The order is the one in `date_format`; or else the one that makes the most of `head` dates,
    or of the whole column if there is no head; or else the recorded one.
    """
    distinct, codes = column.labels()
    texts = pl.Series(list(map(str, distinct)), dtype=pl.String).str.strip_chars()
    compact = texts.str.replace(r"^([12][0-9]{3})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
    readings = _readings(texts if "%" in (date_format or "") else compact, date_format)
    evidence = readings if head is None else _readings(head.unique(), date_format)
    n_failed = {order: np.isnan(values).sum() for order, values in evidence.items()}
    orders = [order for order in readings if n_failed[order] == min(n_failed.values())]
    if recorded in orders and recorded != "ymd":
        orders = [recorded]
    likely = np.array([readings[order] for order in orders])
    early, late = (np.append(pick.reduce(likely), np.nan) for pick in (np.fmin, np.fmax))
    if (unclear := (early < late)[codes]).any():
        raise _ambiguous(column, int(unclear.argmax()), orders)

    is_token = texts.str.to_lowercase().is_in(MISSING)
    is_stray = np.isnan(early) & ~np.append(is_token.to_numpy(), True)
    order = orders[0] if len(orders) == 1 else None
    if len(orders) > 1 and texts.str.contains(r"^[0-9]{4}\D").any():
        order = "ymd"
    tokens = tuple(texts.filter(is_token))
    return Dates(early[codes], np.flatnonzero(is_stray[codes]), order, tokens)


def _ambiguous(column: Column, row: int, orders: Sequence[Order]) -> DataError:
    flags = " or ".join(f"--date-format {order}" for order in orders)
    return DataError(
        f"In column {quote(column.name)}, {column.holds(row)}, and nothing shows which number is "
        f"the day and which the month. Give {flags}."
    )


def _fields(texts: pl.Series) -> pl.DataFrame:
    """The groups of `_DATE` in each text, all null if it is no date."""
    text = pl.first().str.to_lowercase()
    is_plain = texts.str.contains(r"^[0-9]+[-/.][0-9]+[-/.][0-9]+([T ][0-9][0-9:.+-]+[0-9Z])?$")
    for pattern, replacement in () if is_plain.all() else _RESPELLINGS:
        text = text.str.replace_all(pattern, replacement)
    return texts.to_frame().select(text.str.extract_groups(_DATE)).to_series().struct.unnest()


def _readings(texts: pl.Series, date_format: str | None) -> dict[Order, Floats]:
    """The seconds under each order that `date_format` allows. NaN where there is no date."""
    fields = _fields(texts)
    if date_format is None:
        if (fields["a"].str.len_bytes() > 2).all():  # a year or a month's name leads every date
            return dict.fromkeys(_ORDERS, _seconds(fields, "ymd", stated=False))
        return {order: _seconds(fields, order, stated=False) for order in _ORDERS}
    if date_format in _ORDERS:
        return {date_format: _seconds(fields, date_format, stated=True)}
    day, month, year = (
        min((at for code in codes if (at := date_format.find(f"%{code}")) >= 0), default=99)
        for codes in ("de", "mbBD", "YyF")
    )
    order: Order = "ymd" if year < min(day, month) else "dmy" if day < month else "mdy"
    try:
        moments = texts.str.to_datetime(date_format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"--date-format {quote(date_format)} cannot be used: {reason}") from None
    # The pattern's %Y would take the year 24 at its word.
    seconds = moments.set(moments.dt.year() < 100, None).dt.epoch("us").to_numpy() / 1e6
    seconds = np.minimum(seconds, LAST_SECOND)
    return {order: np.where(np.isnan(seconds), _seconds(fields, order, stated=True), seconds)}


def _seconds(fields: pl.DataFrame, order: Order, *, stated: bool) -> Floats:
    """Each date under one order. A year in front or a month's name overrules it."""
    a, b, c = map(pl.col, "abc")
    year_first = a.str.contains(r"^[0-9]{4}$")
    named_first, named_second = a.str.contains("^[^0-9]"), b.str.contains("^[^0-9]")
    evident = year_first | named_first | named_second
    short = c.str.len_bytes() == 2
    possible = year_first | short | (c.str.len_bytes() == 4)
    if not stated:  # 1.2.10 is a version
        padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2)
        possible &= evident | ~short | padded | pl.col("gap").is_in(["/", "-"])
    if order == "ymd":  # 24-01-31 is in use, but hardly 24/01/31
        possible &= evident | (short & ((pl.col("gap") == "-") | stated))
        year_first |= ~evident
    month_first = named_first | (~evident & (order == "mdy"))

    def number(text: pl.Expr) -> pl.Expr:
        return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    def clock(name: str) -> pl.Expr:
        return number(pl.col(name)).fill_null(0)

    year_text = pl.when(year_first).then(a).otherwise(c)
    century = pl.when(number(year_text) < _PIVOT).then(2000).otherwise(1900)
    month_text = pl.when(month_first).then(a).otherwise(b)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(clock("hour"))
    zone = 60 * clock("zone") + clock("zone_minute")
    parts = fields.select(
        year=pl.when(possible).then(number(year_text) + century * (year_text.str.len_bytes() < 3)),
        month=number(month_text).fill_null(month_text.replace_strict(_MONTHS, default=None)),
        day=number(pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)),
        time=3600 * hour.otherwise(clock("hour") % 12 + 12 * (half == "pm"))
        + 60 * (clock("minute") - pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone))
        + clock("second"),
    )
    year, month, day, time = (part.to_numpy().astype(np.float64) for part in parts)
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64)
    start, end = ((months + n).view("M8[M]").astype("M8[D]").view(np.int64) for n in (0, 1))
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    seconds = (start + day - 1) * DAY + np.round(time, 6)
    return np.where(valid, np.minimum(seconds, LAST_SECOND), np.nan)
