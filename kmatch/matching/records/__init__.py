"""Link and dedupe: compares records field by field, and learns from the tables themselves."""
