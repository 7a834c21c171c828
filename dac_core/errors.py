"""The errors that a user can cause and put right. Each message is written to be shown as it is."""


class DacError(Exception):
    """Base of every error that DAC Explorer raises on purpose."""


class InputError(DacError, ValueError):
    """A file, a text or a setting can't be used as given."""


class StudyError(DacError):
    """A study can't be opened, or can't be changed as asked."""


class WriteError(DacError, OSError):
    """A file can't be written. The message names it."""
