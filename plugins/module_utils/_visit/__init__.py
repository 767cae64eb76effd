"""All that a run does on one node in one module run."""
