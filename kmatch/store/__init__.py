"""What kmatch stores: the files' names, the formats' versions, and how old ones are read."""
