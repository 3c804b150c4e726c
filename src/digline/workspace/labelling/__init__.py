"""People's labels: drawing answers for them to label, and setting a judge's verdicts against theirs."""
