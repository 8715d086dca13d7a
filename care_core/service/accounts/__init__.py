"""Keys, and what a key's owner may use."""
