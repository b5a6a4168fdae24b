"""columns.toml, in which a publisher says how to read the tables beside it."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from broadsheet.datasets.advice import in_columns_file
from broadsheet.datasets.headers import Vocabulary, field_named
from broadsheet.datasets.publisher.fields import TABLES
from broadsheet.datasets.rows import reading
from broadsheet.datasets.times import Clock, DateOrder, zone_named
from broadsheet.errors import BroadsheetError


class Columns(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    time_zone: str = "UTC"
    date_order: DateOrder | None = None
    language: str = ""
    ignore: list[str] = []
    click_events: list[str] = ["click", "clicked", "tap", "open", "read", "page_view", "article_view"]
    impression_events: list[str] = ["impression", "shown", "show", "display", "inview"]
    other_events: list[str] = []
    # Each table's headers, by field.
    articles: dict[str, str] = {}
    clicks: dict[str, str] = {}
    impressions: dict[str, str] = {}
    events: dict[str, str] = {}

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        zone_named(name)
        return name

    @field_validator("language")
    @classmethod
    def _without_region(cls, code: str) -> str:
        language = code.strip().lower().replace("_", "-").partition("-")[0]
        if not re.fullmatch("([a-z]{2,3})?", language):
            raise ValueError(f"expected a code such as en or nb, found {code!r}")
        return language

    @field_validator(*TABLES)
    @classmethod
    def _by_field(cls, headers: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        fields = TABLES[str(info.field_name)]
        chosen: dict[str, str] = {}
        for name, header in headers.items():
            if not (field := field_named(name, fields)) or not header.strip():
                raise ValueError(
                    f'expected FIELD = "NAME" with a field of {", ".join(fields)}, found {name!r}'
                )
            if chosen.setdefault(field, header) != header:
                raise ValueError(f"{field} is given twice")
        return chosen

    def vocabulary(self, table: str) -> Vocabulary:
        return Vocabulary(TABLES[table], getattr(self, table), self.ignore, in_columns_file(table))

    @property
    def clock(self) -> Clock:
        return Clock(zone_named(self.time_zone), self.date_order, in_columns_file(""))


def read_columns(data: Path) -> Columns:
    """The defaults, if the folder has no such file."""
    path = data / "columns.toml"
    with reading(path):
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    try:
        return Columns.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise BroadsheetError(
            f'{path} cannot be read: {error}; write lines such as language = "en"'
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = f"expected one of {', '.join(Columns.model_fields)}"
        raise BroadsheetError(f"{path}, {'.'.join(map(str, first['loc']))}: {problem}") from None
