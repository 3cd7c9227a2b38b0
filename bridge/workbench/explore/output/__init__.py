"""What is made from discoveries: a data dictionary, as objects, as Python source and as a page."""

from bridge.workbench.explore.output.write import write_outputs

__all__ = ["write_outputs"]
