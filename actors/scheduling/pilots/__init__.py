"""The model `pilot`, which binds jobs late. Its actors use only the names that a plug-in can import."""
