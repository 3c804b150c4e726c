"""The frozen values that everything else passes around: cases, responses, verdicts and runs."""
