"""How long work tells its caller where it is."""


class Progress:
    """Reports nothing. The command line overrides it with progress bars."""

    def start(self, stage: str, total: float, done: float = 0) -> None:
        """Begin a stage of `total` units, `done` of which an earlier run finished."""

    def advance(self, units: float = 1) -> None:
        """Count finished units of the current stage."""

    def note(self, text: str) -> None:
        """Tell the user something, in plain text."""


SILENT = Progress()
