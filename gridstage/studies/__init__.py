"""Many runs of a scenario's variants on shared seeds, and what can be concluded from them."""
