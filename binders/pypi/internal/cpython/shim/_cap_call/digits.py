"""Lifts Python's limit on the digits of an integer, while JSON is read or written."""

import sys


class AllDigits:
    def __enter__(self) -> None:
        self.limit = sys.get_int_max_str_digits() if hasattr(sys, "get_int_max_str_digits") else 0
        if self.limit:
            sys.set_int_max_str_digits(0)

    def __exit__(self, *_: object) -> None:
        if self.limit:
            sys.set_int_max_str_digits(self.limit)
