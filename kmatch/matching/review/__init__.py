"""Shows a result of link or dedupe to a person, and takes their corrections."""
