"""The base of every model of somebody else's JSON."""

from pydantic import BaseModel, ConfigDict, model_validator


class Shape(BaseModel):
    """The fields that matter here. Others are ignored, and null means the same as absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: each for key, each in value.items() if each is not None}
        return value
