"""The library's arguments as command-line options, for the messages that name them."""

from collections.abc import Mapping

_CHARACTER_NAMES = {".": "point", ",": "comma", ";": "semicolon"}
_TAKE_A_CHARACTER = ("separator", "decimal")
_TAKE_A_COLUMN = ("customer", "date", "amount", "quantity", "price")


class OptionSpelling:
    """Writes `header_row=0` as `--header-row 0`. See `gpuclust.tables.arguments`."""

    def argument(self, name: str) -> str:
        dashes = "-" if len(name) == 1 else "--"
        return dashes + name.replace("_", "-")

    def setting(self, values: Mapping[str, object]) -> str:
        return " ".join(self._option(name, value) for name, value in values.items())

    def _option(self, name: str, value: object) -> str:
        option = self.argument(name)
        if value is True:
            return option
        if name in _TAKE_A_CHARACTER:
            return f"{option} {_CHARACTER_NAMES.get(str(value), value)}"
        if name in _TAKE_A_COLUMN:
            return f'{option} "{value}"'  # a name may hold spaces
        return f"{option} {value}"
