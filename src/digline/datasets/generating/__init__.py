"""Documents to cases: reading them, choosing passages to ask about, and checking what a model wrote."""

from digline.datasets.generating.corpus import Corpus, Passage
from digline.datasets.generating.documents import read_documents
from digline.datasets.generating.questions import KINDS, Attempt, Dropped, Sieve, search_prompt
from digline.datasets.generating.review import GENERATING, generated_cases, label_of, with_label
