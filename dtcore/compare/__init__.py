"""What changes when one tree takes another's place.

changes  the rows whose answer differs, grouped by their rules; needs neither Numba nor Polars
tables   a file through both trees
"""

from dtcore.compare.changes import Changes, Decisions

__all__ = ["Changes", "Decisions"]
