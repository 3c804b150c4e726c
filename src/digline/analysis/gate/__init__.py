"""The verdict on a run, alone or against its baseline."""

from digline.analysis.gate.compare import check_rate, failing_new_checks
from digline.analysis.gate.confirming import Confirming
from digline.analysis.gate.gaps import errored_repeats
from digline.analysis.gate.margin import MarginTest
from digline.analysis.gate.shifts import Sensitivity, Shift
from digline.analysis.gate.status import deciding, status_of
from digline.analysis.gate.unnamed import matched_by_question
