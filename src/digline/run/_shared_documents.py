"""Which cases share a document, and so are not independent evidence."""

from collections import Counter
from collections.abc import Sequence

from digline.core import Case
from digline.core._present import document_texts


def clusters(cases: Sequence[Case]) -> list[str | None]:
    """For each case, the id of the first case that it is linked to by shared documents. `None` if it is alone.

    A document that every case has is part of the task, and links none of them.
    """
    users: dict[str, list[int]] = {}
    for index, case in enumerate(cases):
        for text in set(document_texts(case)):
            users.setdefault(text, []).append(index)
    leaders = list(range(len(cases)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for first, *others in users.values():
        for other in others if len(others) + 1 < len(cases) else ():
            low, high = sorted((leader(first), leader(other)))
            leaders[high] = low
    found = [leader(index) for index in range(len(cases))]
    sizes = Counter(found)
    return [cases[index].id if sizes[index] > 1 else None for index in found]
