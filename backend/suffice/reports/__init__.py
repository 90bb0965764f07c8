"""Plans as admins read them."""
