"""Work on its way: its states, its queues, and the processes that do it."""
