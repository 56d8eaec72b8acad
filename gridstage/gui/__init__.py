"""Serves `gridstage gui`, with which scenarios are edited and run in a browser."""

from gridstage.gui.server import serve

__all__ = ["serve"]
