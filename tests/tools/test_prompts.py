"""The prompts and the instructions."""

import re

from bridge.server.prompts import prompts_of
from tests.virtual_desk import Desk, virtual
from tools import toolset


@virtual
async def test_they_name_only_tools_and_arguments_that_exist():
    tools = Desk().host.toolbox.tools
    known = {*tools, *(name for tool in tools.values() for name in tool.input_schema["properties"]), "stopped_early"}
    texts = [toolset.instructions]
    for prompt in prompts_of(toolset):
        given = {argument.name: f"the {argument.name}" for argument in prompt.arguments}
        texts.append(await prompt.text(given))
        assert all(repr(value) in texts[-1] for value in given.values())
    assert len(texts) == 4
    for text in texts:
        assert set() < set(re.findall(r"[a-z]+(?:_[a-z]+)+", text)) <= known
