"""The errors and warnings that kmatch addresses to its users."""


class KmatchError(Exception):
    """A failure that the message alone explains, so commands print it with no traceback."""


class InputError(KmatchError, ValueError):
    """A file, text or setting that cannot be used. Says where, why and what to do."""


class KmatchWarning(UserWarning):
    """Something that works, but probably not as the user hopes."""
