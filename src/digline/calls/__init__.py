"""What travels with a model call: its record, the perimeter, the journal and the one event loop. Not public."""

__all__: list[str] = []
