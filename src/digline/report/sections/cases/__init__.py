"""Single cases: in full for the page and for `digline show`, and in short for a list of failures."""
