import pytest

from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_training
from tests.table.reading import decoded, one_column


def read(path, **options):
    return read_training(path, "y", Options.of(options))


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("utf-8", ["Bië Bütö-Viçvöfö", "Gote 👩‍🔧 ✅", "São Paulo"]),
        ("utf-16", ["München", "北京"]),
        ("cp1252", ["München", "Zürich", "São Paulo"]),
        ("cp1250", ["Łódź", "Świętokrzyskie", "Wrocław"]),
        ("cp1251", ["Москва", "Казань", "да"]),
        ("koi8-r", ["Москва", "Казань", "да"]),
        ("gbk", ["北京", "上海", "是"]),
        ("big5", ["台北", "高雄", "台中"]),
        ("cp932", ["晴れ", "曇り", "雨"]),
        ("cp949", ["서울", "부산", "대구"]),
    ],
)
def test_ordinary_text_is_read(saved, encoding, cells):
    table = read(saved(one_column(cells * 20).encode(encoding)))
    assert set(table.features[0].categories) == set(cells)


@pytest.mark.parametrize("n_plain", [0, 3000])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp1252", word) for word in ("Oven(°F)", "µg/m³", "£ paid", "Größe", "año")),
        *[("cp1251", "Москва"), ("gbk", "北京"), ("cp932", "東京"), ("cp949", "서울")],
    ],
)
def test_one_odd_word_is_read_truly_or_refused(saved, encoding, word, n_plain):
    path = saved(one_column(["plain"] * n_plain + [word, "b"]).encode(encoding))
    try:
        found = read(path).features[0].categories
    except DataError as error:
        found = "--encoding" in str(error) and read(path, encoding=encoding).features[0].categories
    assert word in found


def test_a_control_character_leaves_ascii_readable(saved):
    assert len(read(saved(one_column(["a\x1bb", *"cd" * 200]))).features[0].categories) == 3


def test_a_named_encoding_is_obeyed(saved):
    path = saved(one_column(["Łódź"]).encode("cp1250"))
    assert decoded(read(path, encoding="cp1250")) == [["Łódź"]]
    with pytest.raises(DataError, match="--encoding"):
        read(path, encoding="utf-8")
