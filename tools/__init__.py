"""Scripts for those who work on kmatch. Run the packages here from the root, with `-m`."""
