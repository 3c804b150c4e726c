"""File formats, read into entries that know their place in the file."""

from digline.datasets.formats.table import Table, read_table
