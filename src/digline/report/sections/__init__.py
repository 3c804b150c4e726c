"""What a report says, as blocks of a document. `contents.py` lists the sections of each kind of report."""

from digline.report.sections.report import Report
