"""Tell whether a question, or an operation, is about reading, creating, changing or deleting."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Flag, auto

from bridge.contract.search.text import Phrase, words


class Action(Flag):
    READ = auto()
    CREATE = auto()
    CHANGE = auto()
    DELETE = auto()
    OTHER_WRITE = auto()
    """Any other effect, such as sending or approving."""


_GENERAL_VERBS = {
    Action.READ: "get read find search list lookup query fetch retrieve show view display browse see enumerate inquire",
    Action.CREATE: "create add new insert make",
    Action.CHANGE: "update change set edit modify alter",
    Action.DELETE: "delete remove destroy erase del",
    Action.CREATE | Action.CHANGE: "put submit save upsert sync",
}
_SPECIFIC_VERBS = {
    Action.READ: """
        calculate check compare count describe download estimate grab has identify inspect is locate obtain preview
        print pull review tell validate verify
    """,
    Action.CREATE: """
        append build compose define draft enrol enroll enter establish generate hire issue log onboard place prepare
        produce record register setup
    """,
    Action.CHANGE: """
        adjust amend configure correct decrease enlarge extend fix increase lower manage overwrite postpone reassign
        reduce rename replace reschedule resize revise shorten
    """,
    Action.DELETE: "clear discard dissolve drop eliminate empty forget purge scrap trash unregister",
    Action.CREATE | Action.CHANGE: """
        allow assign ban exclude give grant include limit raise restrict specify store write
    """,
    Action.CREATE | Action.OTHER_WRITE: """
        attach begin book import install invite join launch post reserve schedule send start subscribe upload
    """,
    Action.CHANGE | Action.OTHER_WRITE: """
        accept activate apply approve block deactivate disable enable flag hide lock mark move pause reset restore
        renew resume suspend switch turn unblock unlock upgrade
    """,
    Action.DELETE | Action.OTHER_WRITE: """
        abort cancel close detach disconnect dismiss end halt invalidate revoke stop terminate undo uninstall
        unsubscribe void withdraw
    """,
    Action.OTHER_WRITE: """
        clone connect convert copy duplicate execute merge notify pay reboot refund restart reverse run transfer
        trigger
    """,
}
_ANY_WRITE = ~Action.READ
# What is left of a score if one side reads and the other writes, and if they write in different ways.
_READ_FOR_WRITE, _OTHER_WRITE = 0.5, 0.65
_OBJECT_WORDS = frozenset(words("a an the this these my our all some several many someone somebody"))
_QUESTION_WORDS = frozenset(
    words("all am any are did do does every has have how is was were what when where which who whose why will")
)
_LEAD_IN = re.compile(
    r"^(please |(how|where) (do|can|should|would) (i|we|you|one) |how to |(can|could) (i|we|you) "
    r"|(i|we) (want|need|have|would like|d like) to )+"
)
_IDIOMS = {
    r"^(get rid of|throw (away|out)|take down) ": "delete ",
    r"^look ((?:\w+ ){1,3})up ": r"find \1",
    r"^(everything|all) about ": "show details ",
    r"^(everything|everyone|everybody) (that |who )?": "all ",
    r"^((an?|the|our|my|full|complete) )*(list|overview) of ": "list ",
    r"^put (.+ )(in|into|on) ": r"add \1to ",
    r"^(make|create) (.+ )(out of) ": r"convert \2from ",
    r"^make (.+ )(bigger|larger|smaller) ": r"resize \1size ",
    r"^(look (up|for|at)|(give|tell|show) me|find out|pull up) ": "find ",
    r"^(set up|open(?= an? )) ": "create ",
    r"^take (.+ )(out of|off|away from) ": r"remove \1from ",
    r"^(log|sign|turn|switch|shut|roll|write|pay) ((?:\w+ ){1,3})(in|out|on|off|up|down|back) (?=for |$)": r"\1 \3 \2",
}
"""Everyday wordings, and the plainer ones that replace them."""


@dataclass(frozen=True)
class Intent:
    """What a question asks for."""

    words: list[str]
    """The question's words, without a lead-in such as "how do I"."""
    action: Action | None
    """None if nothing tells, as in "customer email"."""
    verb: str | None = None
    """The word that tells, if it is a verb."""


class Verbs:
    """English verbs by their action, and the user's own words for them."""

    def __init__(self, synonyms: Iterable[Sequence[Phrase]]) -> None:
        self._general = _by_verb(_GENERAL_VERBS)
        self._all = _by_verb(_SPECIFIC_VERBS) | self._general
        for group in synonyms:
            single_words = [phrase[0] for phrase in group if len(phrase) == 1]
            for table in (self._general, self._all):
                known = [table[word] for word in single_words if word in table]
                table |= {word: known[0] for word in single_words if known and word not in table}

    def is_general(self, word: str | None) -> bool:
        """Whether it is a verb that says no more than its action, as `get` and `update` do."""
        return word in self._general

    def general_for(self, verb: str) -> list[str]:
        """The general verbs that share an action with this one."""
        return [other for other, action in self._general.items() if verb in self._all and action & self._all[verb]]

    def in_name(self, name: Sequence[str]) -> str | None:
        """The verb of an operation's name. Others may be nouns, as in `CashBook_GetName` and `UpdateList`."""
        return self._general_verb_in(name) or next((word for word in name if word in self._all), None)

    def action(self, verb: str | None) -> Action | None:
        return self._all.get(verb or "")

    def intent(self, question: str) -> Intent:
        text = _LEAD_IN.sub("", " ".join(words(question)) + " ")
        for idiom, plain in _IDIOMS.items():
            text = re.sub(idiom, plain, text)
        said = text.split()
        first = said[0] if said else ""
        if first in _QUESTION_WORDS:
            return Intent(said, Action.READ)
        if first in self._all:
            return Intent(said, self._all[first], first)
        if len(said) > 1 and said[1] in _OBJECT_WORDS:  # a command such as "bill a client"
            return Intent(said, _ANY_WRITE, first)
        verb = self._general_verb_in(said)
        return Intent(said, self.action(verb), verb)

    def _general_verb_in(self, phrase: Sequence[str]) -> str | None:
        return next((word for word in phrase if word in self._general and word not in ("list", "new")), None)


def fit(wanted: Action | None, offered: Action | None) -> float:
    """How well an operation's action suits a question's, from 0 to 1."""
    if wanted is None:
        return 1.0 if offered in (None, Action.READ) else 0.85
    if offered is None:
        return 0.75 if wanted == Action.READ else 0.9
    if wanted & offered:
        return 1.0
    return _READ_FOR_WRITE if Action.READ in (wanted, offered) else _OTHER_WRITE


def _by_verb(table: dict[Action, str]) -> dict[str, Action]:
    return {verb: action for action, verbs in table.items() for verb in verbs.split()}
