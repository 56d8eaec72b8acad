"""Does the catalog's work beyond listing copies: it protects them, deletes them, and follows rules."""
