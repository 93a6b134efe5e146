"""Has a teacher score the pairs that a student learns from."""
