"""Jobs, and the classes as each job sees them."""
