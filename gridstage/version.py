"""The release of Gridstage."""

VERSION = "0.1.0"
