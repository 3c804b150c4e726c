"""What a model can be in a suite: a target, a judge, a claim judge or a decision target."""
