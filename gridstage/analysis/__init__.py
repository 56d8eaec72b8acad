"""The figures and tables that follow from what a run recorded."""
