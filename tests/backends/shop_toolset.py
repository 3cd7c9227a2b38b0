"""One curated write for the scripted shop, with the name of the generated one."""

from bridge import Change, Dictionary, FaultCode, OpenChange, Procedure, Toolset

FAULTS = [
    FaultCode("LOST", "row_lost", "The row was lost.", "Look for it.", effect="unknown"),
    FaultCode("HELD", "row_held", "Nothing was stored.", "Call again.", effect="busy", retry="later"),
]

toolset = Toolset("shop", Dictionary("Shop", faults=FAULTS))


@toolset.write(Change(Procedure("Put", "Stores rows.", writes=True)))
async def put(change: OpenChange) -> dict[str, bool]:
    """Store the rows."""
    await change.send()
    return {"stored": True}
