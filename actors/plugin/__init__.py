"""Settings, units, policies and the registry: what any type that a scenario can name is made of."""
