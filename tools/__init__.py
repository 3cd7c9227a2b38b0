"""The order desk: curated tools for the stand-in, written as any user's toolset would be."""

from tools import cancelling, cleanup, credit, finding, holds, ordering, orders, prompts  # noqa: F401 (each adds its tools)
from tools.desk import toolset

__all__ = ["toolset"]
