"""Planning and running graphs of tasks."""
