"""`python -m gridstage`."""

from gridstage.cli import main

raise SystemExit(main())
