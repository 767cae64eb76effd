"""From the inventory's rows and what was observed to one table. Nothing here has side effects."""
