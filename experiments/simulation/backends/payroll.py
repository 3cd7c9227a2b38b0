"""A toolset for the ledger, whose one write makes several calls that each stand alone."""

from decimal import Decimal

from bridge import Change, Dictionary, Evidence, Field, Legacy, Money, OpenChange, Pages, Procedure, Record, Toolset

_PAYEE = Field("payee", "Who is paid.")
_PAYMENT = {"payee": _PAYEE, "amount": Field("amount", "How much.", Money()), "memo": Field("memo", "Why.")}
PAY = Procedure("Pay", "Makes one payment.", writes=True, takes=_PAYMENT)
LIST = Procedure("ListPayments", "Lists every payment.", writes=False, gives={"payee": _PAYEE}, pages=Pages("payments"))

toolset = Toolset("payroll", Dictionary("The ledger", procedures=[PAY, LIST]))


@toolset.read
async def list_payments(ledger: Legacy) -> Record:
    """Who has been paid."""
    return {"payments": await ledger.rows(LIST)}


async def was_paid(ledger: Legacy, sent: Record) -> Evidence:
    return Evidence.APPLIED if {"payee": sent["payee"]} in await ledger.rows(LIST) else Evidence.NOT_APPLIED


def announces(payees: list[str]) -> bool:
    """Some writes leave `expect` out, as some authors do."""
    return len(payees) != 2


@toolset.write(Change(PAY, lookup=was_paid), identity=lambda payees, amount, memo: [payees, amount])
async def pay_each(change: OpenChange, payees: list[str], amount: Decimal, memo: str) -> Record:
    """Pay each payee the amount. It stops at the first payment that fails."""
    if announces(payees):
        change.expect(len(payees))
    for payee in payees:
        await change.send(payee=payee, amount=amount, memo=memo)
    return {"paid": payees}
