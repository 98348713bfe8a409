"""Separators, quotes, headers and sheets."""

import pytest
import xlsxwriter

import dtcore
from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_batches, read_rows, read_training
from tests.table.reading import decoded

ROWS = [["size", "town", "y"], [1.5, "Ely", "a"], [2, "Rye", "b"], [3, "Ely", "a"]]
EXPECTED = [[1.5, 2, 3], ["Ely", "Rye", "Ely"]]


def read(path, target="y", **options):
    return read_training(path, target, Options.of(options))


def workbook(path, sheets, stray=None):
    with xlsxwriter.Workbook(path := path / "t.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
        if stray:
            sheet.write(stray, "oops")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "size town y\n1.5 Ely a\n2 Rye b\n3 Ely a\n",
        "  size  town y \n   1.5  Ely\ta\n\n     2  Rye\tb\n     3  Ely\ta",
        "size town y\n1,5 Ely a\n2,0 Rye b\n3,0 Ely a\n",
        '"size" "town" "y"\n"1" 1.5 "Ely" "a"\n"2" 2 "Rye" "b"\n"3" 3 "Ely" "a"\n',
        '"size","town","y"\n"1",1.5,"Ely","a"\n"2",2,"Rye","b"\n"3",3,"Ely","a"\n',
        "size\ttown\ty\nAnn\t1.5\tEly\ta\nBo\t2\tRye\tb\nCy\t3\tEly\ta\n",
        "'size', 'town', 'y'\n1.5, 'Ely', a\n2, Rye, 'b'\n3, \"Ely\", a\n",
        "'size' town y\n1.5 'Ely' a\n2 Rye 'b'\n3 Ely a\n",
        "V1,V2,V3\nsize,town,y\n1.5,Ely,a\n2,Rye,b\n3,Ely,a\n",
    ],
)
def test_each_way_to_write_a_table_gives_the_same(saved, text):
    table = read(path := saved(text))
    assert [feature.name for feature in table.features] == ["size", "town"]
    assert (decoded(table), table.target.categories) == (EXPECTED, ("a", "b"))
    assert read_rows(path, table.features).values.tolist() == table.values.tolist()


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("x,y\n'wet, cold',a\n'it''s',b\n'5\\' 2\"',a\n", ["wet, cold", "it's", "5' 2\""]),
        ("x,y\n'90s,a\nO'Neil,b\ndogs',a\n", ["'90s", "O'Neil", "dogs'"]),
        ("x,y\n\"p,'q',r\",a\n's',b\n", ["p,'q',r", "s"]),
        ('x y\n"wet  cold" a\n"say \\"hi\\"" b\n', ["wet  cold", 'say "hi"']),
        ("x z\ty\nAnn Lee\ta\nBo Ray\tb\n", ["Ann Lee", "Bo Ray"]),
    ],
)
def test_only_the_quotes_around_a_cell_are_taken_off(saved, text, cells):
    assert decoded(read(saved(text))) == [cells]


def test_aligned_columns_before_a_tab_need_no_header(saved):
    table = read(saved('18.0   8.5\t"a b"\n15.5   4.5\t"c d"\n'), "c1", no_header=True)
    assert decoded(table) == [[8.5, 4.5], ["a b", "c d"]]


@pytest.mark.parametrize(("separator", "written"), [("^", "^"), ("tab", "\t"), ("space", "  ")])
def test_a_named_separator_is_obeyed(saved, separator, written):
    path = saved("p;q_y\nr;s_a\nt;u_b\n".replace("_", written))
    assert decoded(read(path, separator=separator)) == [["r;s", "t;u"]]


@pytest.mark.parametrize("target", ["c3", "class"])
def test_a_file_without_a_header_is_told_so(saved, target):
    with pytest.raises(DataError, match="--no-header") as caught:
        read(saved("big,red,no\nwee,tan,yes\n" * 3), target)
    assert "Remove" not in str(caught.value)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Key": [["size", "In metres"], ["town", "Where"], ["y", "Outcome"]], "Data": ROWS},
        {"Key": [["y", "Outcome"], ["size", "In metres"], ["town", "Where"]], "Data": ROWS},
        {"Other": [["p", "q"], [1, 2], [3, 4]], "Data": ROWS, "Later": ROWS + ROWS[1:]},
        {"Data": [["X1", "X2", "X3"], *ROWS]},
    ],
)
def test_the_sheet_and_the_header_are_those_with_the_columns(tmp_path, sheets):
    table = read(path := workbook(tmp_path, sheets))
    assert decoded(table) == EXPECTED
    (batch,) = read_batches(path, table.features, Options())
    assert batch.rows.values.tolist() == table.values.tolist()
    assert dtcore.train(path, "y", algorithm="cart", test=path).tree.provenance.scoring["rows"] == 3


@pytest.mark.parametrize("cell", ["C9000", "ZZ1", "ZZ3", "KA500"])
def test_a_stray_cell_is_no_part_of_the_table(tmp_path, cell):
    table = read(workbook(tmp_path, {"Data": ROWS}, cell))
    assert (decoded(table), table.ignored) == (EXPECTED, [])
    assert "stray cell" in table.notes[0]


def test_a_cell_too_far_to_read_is_named_as_the_cause(tmp_path):
    with pytest.raises(DataError, match="stray cell"):
        read(workbook(tmp_path, {"Data": ROWS}, "XFD1048576"))
