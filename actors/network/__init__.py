"""The physical network, on which transfers share bandwidth."""
