"""Reading what a model wrote: its reasoning, its choice, and the text that checks search."""
