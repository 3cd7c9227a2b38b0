"""Pack this installation of the bridge as a wheel, so that an image does not need it from a package index."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).parents[3]
_WHEEL = "Wheel-Version: 1.0\nGenerator: legacy-bridge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_ENTRY_POINTS = "[console_scripts]\nlegacy-bridge = bridge.cli:main\n"


def own_wheel() -> tuple[str, bytes]:
    """The wheel's file name and content. The same code always gives the same bytes."""
    installed = metadata.metadata("legacy-bridge")
    stem = f"legacy_bridge-{installed['Version']}"
    keys = ("Name", "Version", "Requires-Python", "Provides-Extra", "Requires-Dist")
    headers = "".join(f"{key}: {value}\n" for key in keys for value in installed.get_all(key) or ())
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__" and not path.name.startswith(".")
    }
    dist_info = {"METADATA": f"Metadata-Version: 2.1\n{headers}", "WHEEL": _WHEEL, "entry_points.txt": _ENTRY_POINTS}
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in dist_info.items()}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
