"""The viewer's pages, made of the report's own sections and elements."""

from digline.report.render.html.served.frame import Address, message_page, reference
from digline.report.render.html.served.generated import review_of_cases
from digline.report.render.html.served.home import home_page
from digline.report.render.html.served.runs import ReportPage, review_of, so_far_page, unranked_page
from digline.report.words.language import language

__all__ = [
    "Address",
    "ReportPage",
    "home_page",
    "language",
    "message_page",
    "reference",
    "review_of",
    "review_of_cases",
    "so_far_page",
    "unranked_page",
]
