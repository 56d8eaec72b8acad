"""The `datasets` and `rules` sections."""

from pydantic import Field

from actors import Count, Name, Period, Settings


class DatasetSpec(Settings):
    """A named set of files or, with `files`, a series of such sets."""

    of: list[Name] = Field(min_length=1, description="Files, or other datasets.")
    files: Count | None = Field(None, description="Makes datasets of that many, numbered from 1. Default: one of all.")


class RuleSpec(Settings):
    """A number of copies of some data that must be kept among some sites."""

    data: list[Name] = Field(min_length=1, description="The files or datasets that it applies to, each by itself.")
    copies: Count = Field(1, description="How many of those places must hold the data.")
    at: list[Name] = Field(min_length=1, description="The sites, storage elements or tape libraries to choose among.")
    lifetime: Period | None = Field(None, description="Counted from when the data appeared. Default: for ever.")
