"""Section 5 of the paper: the loss, the schedule and the loop, and speed from outside."""
