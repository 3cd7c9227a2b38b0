"""The order desk on the virtual clock, with the stand-in's seed data."""

from datetime import date

from legacy_spyne_service.seed import seed
from tests.virtual_desk import Desk

SEEDED_ON = date(2030, 6, 15)


def seeded_desk(**options):
    desk = Desk(**options)
    for table in ("T_CST", "T_ITM", "T_ORD_H", "T_ORD_L"):
        desk.system.query(f"DELETE FROM {table}")
    with desk.system.db as db:
        seed(db, SEEDED_ON)
    return desk


def add_rows(desk, table, rows):
    with desk.system.db as db:
        db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def column(desk, sql, *parameters):
    return [row[0] for row in desk.system.query(sql, *parameters)]


async def every_answer(desk, tool, **arguments):
    """Follow `next_cursor` to the end."""
    answers = [await desk.call(tool, arguments)]
    while "next_cursor" in answers[-1]:
        answers.append(await desk.call(tool, arguments, cursor=answers[-1]["next_cursor"]))
    assert "error" not in answers[-1]
    return answers


def ids(*answers):
    """The key of each row in these answers."""
    lists = (answer[name] for answer in answers for name in ("orders", "customers", "items") if name in answer)
    return [next(iter(row.values())) for rows in lists for row in rows]


def lines(**quantities):
    return [{"item_id": item.replace("_", "-"), "quantity": count} for item, count in quantities.items()]
