"""Find a contract's operations by a question in business words."""

from bridge.contract.search.index import SearchIndex
from bridge.contract.search.text import words

__all__ = ["SearchIndex", "words"]
