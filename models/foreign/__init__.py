"""Code from outside driftline as members and aggregators: estimators, plain objects and plug-ins."""
