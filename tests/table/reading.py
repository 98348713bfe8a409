"""Small tables as text, and what was read from them as users would write it."""


def decoded(table):
    return [
        [None if value != value else feature.decode(value) for value in values]
        for feature, values in zip(table.features, table.values.tolist(), strict=True)
    ]


def one_column(cells, separator=","):
    return f"x{separator}y\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
