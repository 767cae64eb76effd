"""What every other package needs: errors, findings, records and their packing."""
