"""The text of one file of constants."""

from collections.abc import Sequence

from mpmath import mp

from formats import Format, Real
from minimax import Polynomial


class Constants:
    def __init__(self, format: Format, source: str) -> None:
        self.format = format
        self.lines = [f"// Derived by scripts/math/{source}. To change it, edit that and run scripts/math/derive.py."]

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def comment(self, text: str) -> None:
        """Starts a paragraph, unless `text` is empty."""
        if text:
            self.lines += ["", *(f"// {line}" for line in text.splitlines())]

    def number(self, name: str, value: Real, comment: str = "") -> Real:
        """Defines the float nearest to `value`, and gives it."""
        self.comment(comment)
        self.lines.append(f"const {name}: {self.format.name} = {self.format.literal(value)};")
        return self.format.round(value)

    def word(self, name: str, value: int, comment: str = "", type: str = "u32") -> None:
        self.comment(comment)
        self.lines.append(f"const {name}: {type} = {value:#x};")

    def split(self, name: str, value: Real, comment: str = "", bits: Sequence[int] = ()) -> list[Real]:
        """Defines NAME_HIGH and NAME_LOW, and NAME_MIDDLE if `bits` gives the widths of two leading parts."""
        parts = self.format.split(value, *(bits or [self.format.precision]))
        self.comment(comment)
        for suffix, part in zip(["HIGH", "LOW"] if len(parts) == 2 else ["HIGH", "MIDDLE", "LOW"], parts, strict=True):
            self.number(f"{name}_{suffix}", part)
        return parts

    def coefficients(self, name: str, polynomial: Polynomial, comment: str) -> None:
        """Defines NAME_P for each power P."""
        self.comment(with_error(comment, polynomial))
        for power, coefficient in polynomial.coefficients.items():
            self.number(f"{name}_{power}", coefficient)

    def horner(self, name: str, polynomial: Polynomial, comment: str, variable: str = "x") -> None:
        """Defines a function that gives `c0 + variable * (c1 + ...)`, of the fitted coefficients in their order."""
        type = self.format.name
        highest, *others = map(self.format.literal, reversed(polynomial.coefficients.values()))
        self.comment(with_error(comment, polynomial))
        self.lines += [f"fn {name}({variable}: {type}) -> {type} {{", f"    var sum: {type} = {highest};"]
        self.lines += [f"    sum = fma(sum, {variable}, {coefficient});" for coefficient in others]
        self.lines += ["    return sum;", "}"]


def with_error(comment: str, polynomial: Polynomial) -> str:
    return f"{comment}\nThe fit's error is 2^{float(mp.log(polynomial.error, 2)):.1f}."
