"""The learner for classes and numbers: from rows to features, votes and answers."""
