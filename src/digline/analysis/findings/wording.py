"""Grouping texts by the words that they share, with no model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from sys import intern

from digline.analysis.stats.intervals import Array

_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]{3,}")
"""Scripts that have no spaces are cut in twos."""
_STEM = 5
_EMPTY_WORDS = """about all also although and answer answers any are assistant because been being but can could did does
    doesn even for from had has have however instead into its not only output rather reply response should than that the
    their them then there they this though was were what when where which while who will with would yet
    asked asking customer question user users"""
_IGNORED = frozenset(_EMPTY_WORDS.split())
_MOST_COMPARED = 500
_MOST_WORDS = 2000
_OVER_BACKGROUND = 0.8
_ALIKE, _UNLIKE = 0.3, 0.03
"""Two groups whose texts have this mean cosine are always joined, and never."""


def by_wording(texts: Sequence[str]) -> list[list[int]]:
    """The positions of the texts in each group, the most typical first. One that shares no word is a group alone.

    The likeness that a group needs rises with that of the two largest branches of the whole tree, which is only the
    manner that all the texts share. So the number of groups need not be known.
    """
    import numpy as np

    words = list(map(_stems, texts))
    sample = sorted(Random(0).sample(range(len(texts)), min(len(texts), _MOST_COMPARED)))
    counts = Counter(word for own in words for word in own)
    columns = {word: at for at, (word, times) in enumerate(counts.most_common(_MOST_WORDS)) if times > 1}
    weights = np.array([1.1 - counts[word] / len(texts) for word in columns])

    def vector(at: int) -> Array:
        found, own = np.zeros(len(columns)), [columns[word] for word in words[at] if word in columns]
        found[own] = weights[own]
        return found / (np.linalg.norm(found) or 1)

    vectors = np.array([vector(at) for at in sample])
    numbers = _groups(vectors)
    centres = np.array([vectors[numbers == number].mean(axis=0) for number in dict.fromkeys(numbers)])
    groups: dict[object, list[tuple[float, int]]] = {}
    for at, text in enumerate(texts):
        likeness = centres @ vector(at)
        best = int(likeness.argmax())
        groups.setdefault(best if likeness[best] > _UNLIKE else text, []).append((-likeness[best], at))
    return [[at for _, at in sorted(members)] for members in groups.values()]


def commonest_words(texts: Iterable[str]) -> list[str]:
    """The few words that most of the texts have. One that a single text has is never among them."""
    counts = Counter(word for text in texts for word in _words(text))
    return [word for word, times in counts.most_common(4) if times > 1]


def _words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(text.casefold())) if word not in _IGNORED]


def _stems(text: str) -> list[str]:
    return sorted({intern(word[:_STEM]) for word in _words(text)})


def _groups(vectors: Array) -> Array:
    """The number of each row's group, by average linkage on cosines."""
    import numpy as np
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) == 1:
        return np.ones(1)
    tree = linkage((1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(0), "average")
    sizes = np.append(np.ones(len(vectors)), tree[:, 3])
    pairs_joined = sizes[tree[:, :2].astype(int)].prod(axis=1)
    background = 1 - tree[pairs_joined.argmax(), 2]
    return np.asarray(fcluster(tree, 1 - min(_ALIKE, _UNLIKE + _OVER_BACKGROUND * background), "distance"))
