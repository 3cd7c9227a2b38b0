"""Small services with other habits than the stand-in's. Each carries its answer key."""

from datetime import date
from random import Random

from experiments.archaeology.frame.service import Service
from experiments.archaeology.services import (
    agency,
    bank,
    caterer,
    clinic,
    freight,
    garage,
    hotel,
    laundry,
    library,
    mill,
    waterworks,
)

_BUILDERS = {
    "library": library.build,
    "garage": garage.build,
    "bank": bank.build,
    "caterer": caterer.build,
    "freight": freight.build,
    "laundry": laundry.build,
    "clinic": clinic.build,
    "mill": mill.build,
    "hotel": hotel.build,
    "waterworks": waterworks.build,
    "agency": agency.build,
}

NAMES = tuple(_BUILDERS)


def build(name: str, seed: int, today: date | None = None) -> Service:
    """A fresh service. Its names, field orders and data depend on `seed`, and its dates lie around `today`."""
    return _BUILDERS[name](Random(f"{name} {seed}"), today or date.today())
