"""The `datasets` and `rules` sections."""

from pydantic import Field

from actors import Count, Name, Period, Settings


class DatasetSpec(Settings):
    """A dataset is a named set of files. With `files`, the entry makes a series of such sets."""

    of: list[Name] = Field(min_length=1, description="The dataset is made of these files or other datasets.")
    files: Count | None = Field(
        None, description="If given, the files are split into datasets of this many, which are numbered from 1."
    )


class RuleSpec(Settings):
    """A rule keeps a number of copies of some data among some sites."""

    data: list[Name] = Field(min_length=1, description="The rule applies to each of these files or datasets by itself.")
    copies: Count = Field(1, description="This many of the rule's places must hold the data.")
    at: list[Name] = Field(
        min_length=1, description="The copies are kept among these sites, storage elements or tape libraries."
    )
    lifetime: Period | None = Field(
        None, description="The copies are protected for this long after the data appeared, by default for ever."
    )
