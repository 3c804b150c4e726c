"""File formats, read into entries that know their place in the file."""
