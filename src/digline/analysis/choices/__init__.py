"""Figures of closed questions: what was chosen, and how well calibrated."""

from digline.analysis.choices.answers import Answered, Answers
from digline.analysis.choices.calibration import Calibration
from digline.analysis.choices.confusion import Matrix, matrices, matrices_of
from digline.analysis.choices.metrics import Detection
from digline.analysis.choices.scorecard import Scorecard, SinceBaseline, Snapshot
from digline.analysis.choices.wrong_labels import LikelyWrongLabel
