"""Exception and warning classes."""


class InputError(ValueError):
    """The input can't be analyzed.

    Attributes
    ----------
    message : str
        The cause.
    parameter : str or None
        The name of the offending parameter, if there is a single one.
    value : object
        The offending value, if it is small enough to report; otherwise None.
    hint : str or None
        A sentence that says how to correct the input.
    """

    def __init__(
        self,
        message: str,
        *,
        parameter: str | None = None,
        value: object = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.parameter = parameter
        self.value = value
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class MaxbootWarning(UserWarning):
    """The base class of every warning that maxboot issues."""


class ValidityWarning(MaxbootWarning):
    """The data cast doubt on the stated error rate. The text is also in the result's ``notes``."""


class Caveat(str):
    """A ``notes`` entry that the public function also issues as a `ValidityWarning`."""

    __slots__ = ()
