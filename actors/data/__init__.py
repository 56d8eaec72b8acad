"""Files: the catalog, storage, and the NIC that moves every byte."""
