"""The command line."""

from gridstage.cli.parser import main

__all__ = ["main"]
