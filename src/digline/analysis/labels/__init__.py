"""A judge's verdicts against people's labels."""

from digline.analysis.labels.answers import (
    JudgedAnswer,
    LabelledAnswer,
    Place,
    answers_at,
    doubtful_places,
    judged_places,
    judges_passes,
    labelled_answers,
)
