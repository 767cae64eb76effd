"""Development tools. None of this ships in the collection."""
