"""Lets the bridge start another copy of itself with its own interpreter."""

from bridge.cli import main

main(prog_name="legacy-bridge")
