"""The order in which a suite's cases are asked."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import overload

from digline.core import Case
from digline.core.values import document_texts

Group = Sequence[int]
"""The positions of cases that are asked together: a batch, or one case."""


class Again(list[int]):
    """A group that is asked `times` more, as its samples from number `first` on. Each gives a result of its own."""

    def __init__(self, group: Group, first: int, times: int) -> None:
        super().__init__(group)
        self.samples = range(first, first + times)


def asking_order(cases: Sequence[Case], batch_key: Callable[[Case], Hashable]) -> Sequence[Group]:
    """Questions about the same documents follow each other, for a server's prefix cache.

    Args:
        cases: The suite's.
        batch_key: Gives the same value for the cases of one batch, and `None` for a case that is asked alone.
    """
    first_with: dict[tuple[str, ...], int] = {}
    places = [
        first_with.setdefault(document_texts(case), index) if case.documents else index
        for index, case in enumerate(cases)
    ]
    batches: dict[Hashable, list[int]] = {}
    alone_or_first = []
    for index in sorted(range(len(cases)), key=places.__getitem__):
        key = batch_key(cases[index])
        if key not in batches:
            alone_or_first.append(index)
        if key is not None:
            batches.setdefault(key, []).append(index)
    batch_of = {batch[0]: batch for batch in batches.values()}
    return _Groups(batch_of.get(index, [index]) for index in alone_or_first)


class _Groups(Sequence[Group]):
    """Groups end to end in one array. Most are of one case, and an object for each would take six times the memory."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self._positions, self._starts = array("q"), array("q", [0])
        for group in groups:
            self._positions.extend(group)
            self._starts.append(len(self._positions))

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> Group: ...

    @overload
    def __getitem__(self, index: slice) -> list[Group]: ...

    def __getitem__(self, index: int | slice) -> Group | list[Group]:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[each] for each in number]
        return self._positions[self._starts[number] : self._starts[number + 1]].tolist()
