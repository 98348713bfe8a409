"""How each engine spells names, constants and conversions."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction

from dtcore.errors import OptionError, quote
from dtcore.model.features import Label

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what `str.strip` removes
_HAS_OFFSET = "':[0-9.]+ ?[Z+-]'"
_LONGEST_SHIFT = 62  # the highest power of two that is a 64-bit integer


class Dialect(ABC):
    """What the engines share. Methods take and give SQL, but for those that write a constant."""

    title: str
    cannot_fold: str
    name_quote = '"'
    text_type = "TEXT"
    greatest = "greatest"
    true, false = "TRUE", "FALSE"
    most_blended = 1500  # each leaf of a blend is a column, and PostgreSQL allows 1,664

    def name(self, name: str) -> str:
        mark = self.name_quote
        return mark + name.replace(mark, mark * 2) + mark

    def identity(self, name: str) -> bytes:
        """Names with the same identity are one column to the engine."""
        return name.encode().lower()

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.true if label else self.false
        if isinstance(label, float):
            return self.double(label)
        return self.string(label) if isinstance(label, str) else str(label)

    def string(self, text: str) -> str:
        """A text constant in which nothing can steer a terminal or be lost in an editor."""
        pieces = [""]
        for char in text:
            if char.isprintable():
                pieces[-1] += char
            else:
                pieces += [char, ""]
        written = [
            self.character(ord(piece)) if at % 2 else "'" + piece.replace("'", "''") + "'"
            for at, piece in enumerate(pieces)
        ]
        return f"({' || '.join(written)})" if len(written) > 1 else written[0]

    def character(self, code: int) -> str:
        return f"chr({code})"

    def text(self, column: str) -> str:
        return f"CAST({column} AS {self.text_type})"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def imitate(self, text: str, keep_case: bool) -> str:
        """What `tidy`, and then `lower` unless case is kept, make of a Python string."""
        return text.strip() if keep_case else text.strip().lower()

    def bind(self, values: Mapping[str, str], body: str, alias: str) -> str:
        """The value of `body`, which reads each of `values` as `alias.name`."""
        listed = ",\n".join(f"{value} AS {name}" for name, value in values.items())
        return f"(SELECT {body} FROM (SELECT\n{listed}\nLIMIT 1) AS {alias})"

    def fail(self, message: str) -> str | None:
        """An expression that stops the query; None if `number` and `seconds` do that."""
        return None

    def time_of_day(self, column: str) -> str:
        """A column of times, or of text such as 13:05 or 1:05:30 PM, as seconds since midnight."""
        text = f"lower(trim({self.text(column)}))"
        bare = f"trim(replace(replace({text}, 'am', ''), 'pm', ''))"
        clock = f"(CASE WHEN {text} LIKE '_:%' THEN '0' ELSE '' END || {bare})"
        hours, minutes = (self.number(f"substr({clock}, {at}, 2)") for at in (1, 4))
        # A cell of another shape gives a text that is no number.
        seconds = self.number(
            f"(CASE WHEN {clock} LIKE '__:__' THEN '0' WHEN {clock} LIKE '__:__:%' "
            f"THEN substr({clock}, 7) ELSE {clock} || ':' END)"
        )
        half = (
            f"CASE WHEN {text} LIKE '12:%am' THEN -12 "
            f"WHEN {text} LIKE '%pm' AND {text} NOT LIKE '12:%' THEN 12 ELSE 0 END"
        )
        return f"(3600 * ({hours} + {half}) + 60 * {minutes} + {seconds})"

    @abstractmethod
    def double(self, value: float) -> str:
        """A constant that is this very float64."""

    @abstractmethod
    def number(self, column: str) -> str:
        """A column as float64, with NULL for NaN. A float32 is the decimal that it prints as."""

    @abstractmethod
    def seconds(self, column: str) -> str:
        """A column as UTC seconds. A time without a zone is in UTC, whatever the session's is."""

    @abstractmethod
    def tidy(self, text: str) -> str:
        """A text without outer spaces, in the best Unicode form that the engine has."""


class Sqlite(Dialect):
    title = "SQLite"
    cannot_fold = (
        "SQLite cannot normalise Unicode (full-width letters, ligatures), and beyond A to Z it "
        "matches only the model's spelling and its lower, upper and title case."
    )
    name_quote = "`"  # in double quotes, the name of an absent column would be read as text
    true, false = "1", "0"
    greatest = "max"

    def character(self, code: int) -> str:
        return f"char({code})"

    def imitate(self, text: str, keep_case: bool) -> str:
        return text.strip() if keep_case else text.strip().encode().lower().decode()

    def fail(self, message: str) -> str:
        return f"json_extract('0', {self.string(message)})"  # the error quotes the bad path

    def double(self, value: float) -> str:
        # SQLite may read a long decimal as the float next to it. Scaling by two is exact.
        if len(text := repr(value)) <= 15 and "e" not in text and Fraction(text) == value:
            return text
        top, bottom = value.as_integer_ratio()
        power = bottom.bit_length() - 1 or max(top.bit_length() - 53, 0)
        sign, top = ("/", top) if bottom > 1 else ("*", top >> power)
        steps = [min(left, _LONGEST_SHIFT) for left in range(power, 0, -_LONGEST_SHIFT)]
        return f"(1.0 * {top}{''.join(f' {sign} {1 << step}' for step in steps)} /* {text} */)"

    def number(self, column: str) -> str:
        # Any column may hold text, which equals its cast only if all of it spells a number.
        return f"CASE WHEN {column} = CAST({column} AS NUMERIC) THEN CAST({column} AS REAL) END"

    def seconds(self, column: str) -> str:
        # strftime would round to milliseconds, and take a plain number for a Julian day.
        tail = f"substr({column}, 20)"
        whole = f"strftime('%s', substr({column}, 1, 19) || ltrim({tail}, '.0123456789'))"
        micros = f"{whole} * 1000000 + CAST(('0' || {tail}) * 1e6 + 0.5 AS INTEGER)"
        return f"CASE WHEN {column} GLOB '????-??-??*' THEN ({micros}) / 1e6 END"

    def tidy(self, text: str) -> str:
        return f"trim({text}, char({','.join(str(ord(space)) for space in _SPACES)}))"


class Duckdb(Dialect):
    title = "DuckDB"
    cannot_fold = "DuckDB cannot fold compatibility forms (full-width letters, ligatures)."

    def lower(self, text: str) -> str:
        return f"lower(replace({text}, 'İ', 'i̇'))"  # alone, lower() would drop the dot

    def imitate(self, text: str, keep_case: bool) -> str:
        return super().imitate(unicodedata.normalize("NFC", text), keep_case)

    def fail(self, message: str) -> str:
        return f"error({self.string(message)})"

    def double(self, value: float) -> str:
        return repr(value) if "e" in repr(value) else f"{value!r}e0"  # else it is a DECIMAL

    def number(self, column: str) -> str:
        number = (
            f"CASE WHEN typeof({column}) = 'FLOAT' THEN TRY_CAST({self.text(column)} AS DOUBLE) "
            f"ELSE TRY_CAST({column} AS DOUBLE) END"
        )
        return f"nullif({number}, 'NaN'::DOUBLE)"

    def seconds(self, column: str) -> str:
        return (
            f"(CASE WHEN regexp_matches({self.text(column)}, {_HAS_OFFSET}) "
            f"THEN epoch_us(TRY_CAST({column} AS TIMESTAMPTZ)) "
            f"ELSE epoch_us(TRY_CAST({column} AS TIMESTAMP)) END / 1e6)"
        )

    def tidy(self, text: str) -> str:
        spaces = r"[\pZ\t-\r\x1c-\x1f\x85]+"
        return f"regexp_replace(nfc_normalize({text}), '^{spaces}|{spaces}$', '', 'g')"


class Postgres(Dialect):
    title = "PostgreSQL"
    cannot_fold = "PostgreSQL cannot fold the case of a few old letters, such as Greek's ᾳ."

    def identity(self, name: str) -> bytes:
        return name.encode()[:63]

    def string(self, text: str) -> str:
        if "\0" in text:
            raise OptionError(
                f"PostgreSQL's text cannot hold the NUL character in {quote(text)}. "
                "Remove it from the data and train again."
            )
        if text.isprintable() and "\\" not in text:
            return super().string(text)
        return f"E'{_escaped(text)}'"  # reads the same whatever standard_conforming_strings is

    def lower(self, text: str) -> str:
        return f'lower({text} COLLATE "und-x-icu")'  # the database's locale may be C, or Turkish

    def imitate(self, text: str, keep_case: bool) -> str:
        return super().imitate(unicodedata.normalize("NFKC", text), keep_case)

    def double(self, value: float) -> str:
        return f"'{value!r}'::float8"

    def number(self, column: str) -> str:
        # A test of the type would spare the text, but a generated column may not call pg_typeof.
        return f"nullif({column}::text::float8, 'NaN')"

    def seconds(self, column: str) -> str:
        return f"extract(epoch FROM {column})::float8"

    def tidy(self, text: str) -> str:
        spaces = "".join(sorted(set(unicodedata.normalize("NFKC", _SPACES))))
        return f"btrim(normalize({text}, NFKC), {self.string(spaces)})"


class Spark(Dialect):
    title = "Spark SQL"
    cannot_fold = (
        "Spark cannot normalise Unicode (full-width letters, ligatures), but for accents that "
        "are all composed or all decomposed."
    )
    name_quote = "`"
    text_type = "STRING"
    most_blended = 100  # on several hundred, a driver with the default memory stalls

    def name(self, name: str) -> str:
        if re.search(r"\$\{\S+\}", name):
            raise OptionError(
                f"Spark would read part of the name {quote(name)} as a variable. "
                "Rename the column and train again."
            )
        return super().name(name)

    def identity(self, name: str) -> bytes:
        return name.lower().encode()

    def string(self, text: str) -> str:
        return "'" + _escaped(text).replace("${", r"$\u007b") + "'"  # ${x} is a variable

    def bind(self, values: Mapping[str, str], body: str, alias: str) -> str:
        listed = ",\n".join(f"'{name}', {value}" for name, value in values.items())
        return f"transform(array(named_struct(\n{listed}\n)), {alias} -> {body})[0]"

    def fail(self, message: str) -> str:
        return f"raise_error({self.string(message)})"

    def double(self, value: float) -> str:
        return f"{value!r}D"

    def number(self, column: str) -> str:
        number = (
            f"CASE WHEN typeof({column}) = 'float' THEN try_cast({self.text(column)} AS DOUBLE) "
            f"ELSE try_cast({column} AS DOUBLE) END"
        )
        return f"nanvl({number}, NULL)"

    def seconds(self, column: str) -> str:
        local = self.text(f"try_cast({column} AS TIMESTAMP_NTZ)")
        return (
            f"(unix_micros(CASE WHEN typeof({column}) = 'timestamp' "
            f"OR {self.text(column)} RLIKE {_HAS_OFFSET} THEN try_cast({column} AS TIMESTAMP) "
            f"ELSE try_cast({local} || 'Z' AS TIMESTAMP) END) / 1e6D)"
        )

    def tidy(self, text: str) -> str:
        return f"btrim({text}, {self.string(_SPACES)})"


def _escaped(text: str) -> str:
    """The inside of a string constant in which a backslash starts an escape."""

    def escape(char: str) -> str:
        if char.isprintable() and char not in "\\'":
            return char
        return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"

    return "".join(map(escape, text))


BY_NAME = {"sqlite": Sqlite(), "duckdb": Duckdb(), "postgres": Postgres(), "spark": Spark()}
