import pytest

from bridge.store.atomic_file import write_atomically


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_private_file_is_for_its_owner_alone(tmp_path):
    write_atomically(tmp_path / "new" / "file", b"secret", private=True)
    assert (tmp_path / "new" / "file").read_bytes() == b"secret"
    assert mode(tmp_path / "new" / "file") == 0o600


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    path.chmod(0o754)
    write_atomically(path, b"new")
    assert (path.read_bytes(), mode(path)) == (b"new", 0o754)


def test_a_cancelled_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError):
        write_atomically(path, b"new", before_replace=lambda: 1 / 0)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("file", b"old")]
