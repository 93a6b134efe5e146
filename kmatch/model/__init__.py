"""`Matcher`: its steps, its inputs, scoring, saving and loading."""
