"""The bare tree: what it is, how it answers and how it is stored. Needs only NumPy and orjson."""
