"""How good the labels, the audit and the review order are."""
