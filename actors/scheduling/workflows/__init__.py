"""These services plan workflows and see them through."""
