"""Results as one HTML file that works offline, and the drawings that the GUI shares with it."""

from gridstage.pages.drawings import network_figure, site_figure
from gridstage.pages.run import run_page
from gridstage.pages.study import study_page
from gridstage.pages.writing import write_report

__all__ = ["network_figure", "run_page", "site_figure", "study_page", "write_report"]
