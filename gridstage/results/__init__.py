"""Tables, and the folders in which runs and studies are stored."""
