"""Where jobs enter the grid."""
