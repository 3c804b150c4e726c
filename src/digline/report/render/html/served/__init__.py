"""The viewer's pages, made of the report's own sections and elements."""

from digline.report.render.html.served.frame import Address, message_page, reference
from digline.report.render.html.served.generated import review_of_cases
from digline.report.render.html.served.home import home_page
from digline.report.render.html.served.runs import ReportPage, review_of, so_far_page, unranked_page
from digline.report.words.language import language, tr_stored
