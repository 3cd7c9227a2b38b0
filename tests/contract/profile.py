"""What MCP clients accept as an input schema."""

import json
import re

KEYWORDS = {"type", "description", "properties", "required", "items", "enum"}
BOUNDS = {"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"}


def assert_fits_profile(schema):
    assert len(json.dumps(schema, separators=(",", ":"), ensure_ascii=False).encode()) <= 4500
    nodes = [schema]
    for node in nodes:
        assert isinstance(node["type"], str)
        assert set(node) <= KEYWORDS | BOUNDS
        assert len(node.get("description", "")) <= 1000
        assert all(isinstance(value, str) for value in node.get("enum", []))
        assert set(node.get("required", [])) <= set(node.get("properties", {}))
        assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", key) for key in node.get("properties", {}))
        nodes += [node["items"]] if node["type"] == "array" else node.get("properties", {}).values()
