"""Runs the command line for `python -m gridstage`."""

from gridstage.cli import main

raise SystemExit(main())
