"""SimGrid's platform files."""
