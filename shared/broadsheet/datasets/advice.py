"""How an error tells the user to settle a doubt about a table, which depends on where the settings go."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Advice:
    """Templates that may use {field} and {column}. The defaults are the flags of `broadsheet ingest`."""

    name: str = "--column {field}={column}"
    ignore: str = "--ignore-column {column}"
    date_order: str = "--date-order day-first or month-first"
    time_zone: str = "--time-zone"
    quote: str = "'"  # around a real column's name

    def to_name(self, field: str, column: str | None = None) -> str:
        return self.name.format(field=field, column=self._spelled(column))

    def to_ignore(self, column: str | None = None) -> str:
        return self.ignore.format(column=self._spelled(column))

    def _spelled(self, column: str | None) -> str:
        return "NAME" if column is None else f"{self.quote}{column}{self.quote}"


FLAGS = Advice()


def in_columns_file(section: str) -> Advice:
    return Advice(
        name=f'{{field}} = "{{column}}" under [{section}] in columns.toml',
        ignore='ignore = ["{column}"] at the top of columns.toml',
        date_order='date_order = "day-first" or "month-first" at the top of columns.toml',
        time_zone='time_zone = "Area/City" at the top of columns.toml',
        quote="",
    )
