"""How true classes turn into the labels that were given."""
