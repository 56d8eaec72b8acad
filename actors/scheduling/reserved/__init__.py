"""These services admit jobs and transfers by advance reservation, as in DGridSim."""
