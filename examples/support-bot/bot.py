"""The application under test: a tiny retriever over an invented shop's help pages."""

import re

PAGES = [
    "You can return any item within 30 days of delivery.",
    "Standard shipping takes 3 to 5 working days.",
    "Shipping is free for orders over 50 euros.",
    "The warranty on a bicycle frame lasts 5 years.",
    "Support is open from Monday to Friday, from 9 to 17.",
]

PROMPT = "{context}\n\nAnswer the question in one full sentence, using only the text above.\nQuestion: {question}"


def retrieve(question: str) -> list[str]:
    """The page that shares the most words with the question."""
    words = set(re.findall(r"\w{4,}", question.lower()))
    return [max(PAGES, key=lambda page: len(words & set(re.findall(r"\w+", page.lower()))))]
