"""From a file's bytes to its rows: one reader for each format."""
