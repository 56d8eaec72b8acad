"""Names the release of Gridstage."""

VERSION = "0.2.0"
