"""The one pass over a source, and what can be asked about its files afterwards."""
