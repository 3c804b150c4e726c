"""A document as one HTML page, and the screen on which people review answers."""

from digline.report.render.html.page import draw
from digline.report.render.html.review import review_page
from digline.report.sections.cases.review import card_of
