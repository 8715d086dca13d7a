"""Every number in the method for tags that was chosen by looking at results."""

# The experts
RIDGE_PENALTY = 1.2  # Of the regressions on features.
CONTEXT_PENALTY = 50.0  # Of those on an image's other tags.
KNEE = 2.0  # In standard deviations. Past it, a regression's scores grow as their logarithm.
NEIGHBOUR_TEMPERATURE = 0.1  # Of the neighbours' vote.
LEAST_VOTE = 0.02  # Added for and against each tag in that vote.

# The usual spread of a parameter between tags, before the labels show it
WEIGHT_SPREAD, BIAS_SPREAD, RATE_SPREAD = 0.2, 1.0, 0.3

# The least noise that fits the labels, by which a change must be safe
STANDARD_ERRORS = 1.5  # By which the log odds of each change are lowered.
MODEL_ERROR = 0.25  # For each mistake that the experts expect to make, they may make this many with confidence.
MOST_LOST = 0.1  # The share of a tag's right labels that removing its false ones may cost.
