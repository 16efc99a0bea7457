"""How a fetch fails."""


class FetchError(Exception):
    """The page could not be had. Unless it is `permanent`, asking again soon may help."""

    def __init__(self, reason: str, *, permanent: bool = False) -> None:
        super().__init__(reason)
        self.permanent = permanent
