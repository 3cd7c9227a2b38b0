import pytest

from bridge.backends.python.environment.requirements import pinned

LINES = """
# PyYAML==1 was too old
-r other.txt
-e git+https://example.invalid/yaml.git
not a requirement
Python_DateUtil>=2,<3 ; python_version >= "3"  # why
pyyaml==6.0 \\
    --hash=sha256:00
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_requirement_for_a_module_is_found_however_the_file_was_saved(tmp_path, encoding, newline):
    file = tmp_path / "requirements.txt"
    file.write_text(f"six==1{LINES}", encoding, newline=newline)
    found = [pinned(module, [file]) for module in ("six", "yaml", "dateutil", "absent")]
    assert found == ["six==1", "pyyaml==6.0", 'Python_DateUtil>=2,<3 ; python_version >= "3"', None]
