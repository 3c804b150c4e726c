"""What is taken out of a run as data: one case in full, and its scores."""

from digline.report.extracts.cases import CaseDetail, case_detail
