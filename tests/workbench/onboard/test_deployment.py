import json
import re
import zipfile
from email import message_from_bytes

import pytest
import yaml

from tests.workbench.onboard.running import onboard
from tests.workbench.onboard.services import SHOP, wsdl


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed")
    (folder / "shop.wsdl").write_text(wsdl(SHOP))
    (folder / "key $1 #.txt").write_text("s3cret-word")
    (folder / "login.toml").write_text(
        '[auth]\nbearer = { file = "key $1 #.txt" }\n[state]\npassword = { env = "A: $B" }\n'
        '[model]\nurl = "http://127.0.0.1:1/v1"\nname = "m"\napi_key = { env = "ONLY_FOR_EXPLORING" }'
    )
    flags = ["--config", folder / "login.toml", "--target", "hf", "--generate-only"]
    assert onboard(folder / "shop.wsdl", folder / "my 'shop'", *flags).exit_code == 0
    return folder / "my 'shop'"


def instructions(out, word):
    return [json.loads(found) for found in re.findall(rf"^{word} (.*)", (out / "Dockerfile").read_text(), re.MULTILINE)]


def test_image_copies_what_is_there_and_installs_the_bridge_from_its_own_wheel(out):
    copied = [source for source, _ in instructions(out, "COPY")]
    assert copied[1:] == ["contract", "toolset", "legacy-bridge.toml"]
    assert all((out / source).exists() for source in copied)
    assert instructions(out, "RUN")[0][-1] == f"./{copied[0]}[redis]"
    with zipfile.ZipFile(out / copied[0]) as wheel:
        names = wheel.namelist()
        facts = message_from_bytes(wheel.read(next(name for name in names if name.endswith("/METADATA"))))
    assert {"bridge/cli/commands/serve.py", "bridge/workbench/onboard/templates/Dockerfile.jinja"} <= set(names)
    assert "redis" in facts.get_all("Provides-Extra")


def test_compose_hands_over_secrets_as_text_and_keeps_redis_durable(out):
    bridge, redis = yaml.safe_load((out / "compose.yaml").read_text())["services"].values()
    assert bridge["environment"] == ["LEGACY_BRIDGE_STATE=redis://redis:6379/0", "A: $$B", "LEGACY_BRIDGE_TOKEN"]
    assert [mount["target"] for mount in bridge["volumes"]] == [str(out.parent / "key $$1 #.txt")]
    assert " ".join(redis["command"][1:]) == "--appendonly yes --appendfsync always --maxmemory-policy noeviction"


def test_space_names_the_port_that_the_image_serves(out):
    front = yaml.safe_load((out / "README.md").read_text().split("---")[1])
    assert front == {"title": "my-shop", "sdk": "docker", "app_port": 8000}
    command = instructions(out, "CMD")[0][-1]
    assert "--http 0.0.0.0:8000" in command
    assert '--allow-host "$SPACE_HOST"' in command
