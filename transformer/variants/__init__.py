"""What came after the paper, or is there to compare it with."""
