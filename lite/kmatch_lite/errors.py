"""What kmatch-lite raises, and warns with."""


class InputError(ValueError):
    """An export or a request that cannot be used. Says why, and what to do."""


class KmatchWarning(UserWarning):
    """Something that works, but probably not as the user hopes."""
