"""What is kept of calls: the entries of a journal, how they are written as lines, and replies that are reused."""
