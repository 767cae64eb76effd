"""Change a file beside other readers and writers. docs/writing.md has the protocol."""
