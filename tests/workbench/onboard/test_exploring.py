"""`onboard --explore` on the stand-in, from nothing but its behaviour."""

import asyncio
from datetime import date

from tests.workbench.onboard.running import connect_in_process, edit, onboard


def test_the_unedited_toolset_serves_and_places_an_order(order_system, out, in_process):
    state, opened = str(out.parent / "state"), ["--read", "PROC_QRY_*", "--write", "PROC_[IUD]*"]
    run = onboard(order_system.wsdl, out, "--rate", "off", "--state", state, *opened, "--explore", "--test-system")
    assert run.report["status"] == "validated"
    edit(out, "# toolset =", "toolset =")

    async def use():
        async with connect_in_process("--config", str(out / "legacy-bridge.toml"), "--state", state) as agent:
            schemas = {tool.name: tool.input_schema for tool in (await agent.client.list_tools()).tools}
            (order,), (customer, lines) = (
                schemas["proc_qry_31"]["required"],
                schemas["proc_ins_41_and_commit"]["required"],
            )
            item, quantity = schemas["proc_ins_41_and_commit"]["properties"][lines]["items"]["required"]
            old = await agent.call("proc_qry_31", {order: 50399})
            new = await agent.call("proc_ins_41_and_commit", {customer: 1001, lines: [{item: "ROPE-12", quantity: 2}]})
            return old.data, new.data, new.data[order]

    old, new, number = asyncio.run(use())
    ((day, total),) = order_system.query("SELECT O_DT, O_TOT FROM T_ORD_H WHERE O_ID = 50399")
    assert {date.fromisoformat(str(day)).isoformat(), f"{total // 100}.{total % 100:02}"} <= set(old.values())
    assert (new["outcome"], "85.00" in new.values()) == ("applied", True)
    assert order_system.query("SELECT O_STS, O_TOT FROM T_ORD_H WHERE O_ID = ?", number) == [("O", 8500)]
