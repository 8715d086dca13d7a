"""Cleans sets of tags. N images, C tags, E experts.

Experts score each image and tag without seeing that label. Their weighted sum is the consensus p, the probability that
the tag is true. A true tag is then missing at one rate, and an absent one is given at another, so that

    P(tag given) = p (1 - missing rate) + (1 - p) false rate

The objective is the likelihood of the labels by that formula, times a prior that ties each tag to the others.

    labels      what is known of each image's tags
    experts     scores from the image and from its other tags, with `ridge` for the linear ones
    consensus   the parameters, and the probabilities that follow from them
    fitting     the likelihood, with `hierarchy` for the prior and the search
    changes     which tags to add and remove
    inference   all of that in order, with `advice`
    tagger      the adapter's linear classifier
"""

from care_core.cleaning.tags.inference import MOST_CELLS, MOST_TAGS, TagEstimate, check_size, clean_tags
from care_core.cleaning.tags.tagger import fit_tagger

__all__ = ["MOST_CELLS", "MOST_TAGS", "TagEstimate", "check_size", "clean_tags", "fit_tagger"]
