"""What the cleaning methods share, their experts, and the default method."""
