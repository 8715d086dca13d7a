"""Every number in the default method and the audit that was chosen by looking at results.

`python -m benchmarks.quality.ablations` halves and doubles each one. Read them as `constants.NAME`, so that it can.
"""

# The experts
RIDGE_PENALTY = 0.6  # Of the linear experts.
KNEE = 3.0  # In standard deviations. Past it, a linear expert's scores grow as their logarithm.
RESIDUAL_PENALTY = 3.0  # Of the ridge regression onto the residuals.
NEIGHBOUR_TEMPERATURE = 0.04  # Of the neighbours' vote.
WHITENING_RIDGE = 0.3  # For that vote, added to each axis's variance, as a share of their mean.

# The priors
WEIGHT_SPREAD = 2.0  # Of the Gaussian prior on each expert's weight.
DEPENDENCE_SPREAD = 0.2  # Of the half-Gaussian prior on the instance dependence.
ERROR_FLOOR = 0.85  # The experts err at least this often for each time that they part two nearest neighbours.
ERROR_SPREAD = 0.15  # How softly that floor and the ceiling hold, as a logarithm.

# What is allowed for the model being inexact, where the experts err on a share e of the items
CONFIDENCE_POWER = 10.0  # An item counts toward the flips by the consensus's confidence, to this power.
MODEL_ERROR = 0.1  # The range grows by this times e at each end.
WEAKNESS = 0.5  # Times e squared: the range's top grows by it, and confusions must gain it in log-likelihood.

# Changing a label
RARITY_POWER = 0.5  # Losing a right label costs the ratio of the two classes' sizes, to this power.

# Copies
COPY_SHARE = 0.25  # Their mismatch is below this share of the usual one between unrelated images.
COPY_GAP = 2.0  # Any other image's mismatch with them is this many times their own,
COPY_JITTER = 0.02  # once this is added to theirs.

# Images of no class
REMOTE = 3.0  # In standard deviations from the sound images: where it becomes likely.
REMOTENESS_SLOPE = 2.0  # Log odds for each standard deviation.
SECLUSION = 60.0  # Log odds for an image among random labels, whose neighbours are far nearer than any sound image.

BLUR_SHARE = 0.6  # A blurred image has less than this share of the usual sharpness.
