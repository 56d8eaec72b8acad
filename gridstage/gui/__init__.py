"""`gridstage gui`: edit and run scenarios in a browser."""

from gridstage.gui.server import serve

__all__ = ["serve"]
