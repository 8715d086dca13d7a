"""How much time and memory things take, and what they outlast."""
