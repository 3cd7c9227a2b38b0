"""The fates of a call, and the variants of the order desk, that the tests of writes share."""

from dataclasses import replace

from bridge import Toolset
from harness.virtual.backend import Fate, Mishap
from tests.virtual_desk import SETTLE, Desk
from tools.ordering import ORDER as PLAN
from tools.ordering import place_order
from tools.semantics import DICTIONARY

LOST, UNHEARD, LATE = Fate(Mishap.REQUEST_LOST), Fate(Mishap.REPLY_LOST), Fate(travel=SETTLE - 1)
IGNORED = Fate(Mishap.OK_WITHOUT_EFFECT)
REJECTED = Fate(Mishap.FAULT_WITHOUT_EFFECT)
REJECTED_BUT_DONE = Fate(Mishap.FAULT_AFTER_EFFECT)
GARBLED = Fate(Mishap.BAD_GATEWAY)


def toolset_of(tool, plan, **options):
    toolset = Toolset("other", DICTIONARY)
    toolset.write(plan, **options)(tool)
    return toolset


def desk_with(tool=place_order, **changes):
    """A desk with one tool, on the plan of `place_order` with these changes."""
    return Desk(toolset_of(tool, replace(PLAN, **changes)))


def verdict(answer):
    return answer["outcome"], answer.get("evidence")
