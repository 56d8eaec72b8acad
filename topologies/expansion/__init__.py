"""From a validated scenario to the grid it describes: composites, copies and generators written out."""
