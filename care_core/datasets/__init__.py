"""Reading datasets as users bring them, and writing results back."""
