import pytest

import dtcore
from dtcore.files import replacing
from tests.trees import loans


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (file := tmp_path / "kept").write_text("old")

    def fail():
        with replacing(file) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_link_and_a_private_mode_survive(tmp_path):
    (file := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    dtcore.Model(loans()).save(link)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o600)
    assert dtcore.load(file).n_leaves == 3


@pytest.mark.parametrize("name", ["absent/tree.json", "."])
def test_saving_where_no_file_can_be_is_our_error(tmp_path, name):
    with pytest.raises(dtcore.DtcoreError, match="Cannot write"):
        dtcore.Model(loans()).save(tmp_path / name)
