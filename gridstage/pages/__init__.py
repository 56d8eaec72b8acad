"""Results as one HTML file that works offline, and the drawings that the GUI shares with it."""

from gridstage.pages.drawings import network_figure, site_figure
from gridstage.pages.run import run_page

__all__ = ["network_figure", "run_page", "site_figure"]
