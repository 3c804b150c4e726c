"""What a file may say about a case: its fields, its own assertions, and people's labels of its answers."""

from digline.datasets.cases.labels import ID_COLUMNS, LABEL_COLUMNS, load_labels, mark_of
