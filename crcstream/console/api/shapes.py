"""The JSON that several resources share, as OpenAPI describes it."""

import io
from typing import Any

import msgspec
import numpy as np
from fastapi import Response
from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Problem(Shape):
    detail: str


class Named(Shape):
    name: str


class Outcome(Shape):
    """What became of one photo."""

    name: str
    origin: str
    added: int
    """Samples added."""
    reason: str | None
    """Why nothing was added."""
    held_back: bool
    """True where `force` would have added it."""
    duplicate: bool


class Enrolled(Shape):
    added: int
    outcomes: list[Outcome]


class Unusable(Enrolled):
    detail: str


ENROLLING: dict[str, Any] = {
    "response_model": Enrolled,
    "responses": {422: {"model": Unusable, "description": "No photo was usable."}},
}


def enrolled(results: list[Any]) -> Response:
    """An error if nothing was usable, as on the command line."""
    outcomes = [Outcome.model_validate(result) for result in results]
    answer, status = Enrolled(added=sum(outcome.added for outcome in outcomes), outcomes=outcomes), 200
    if not any(outcome.added or outcome.duplicate for outcome in outcomes):
        answer, status = Unusable(added=0, outcomes=outcomes, detail=outcomes[0].reason or ""), 422
    return Response(answer.model_dump_json(), status, media_type="application/json")


def as_json(value: object) -> Response:
    """For the daemon's own records, which are msgspec's and not pydantic's."""
    return Response(msgspec.json.encode(value), media_type="application/json")


def gives_json(kind: object) -> dict[str, Any]:
    """The route options that describe `as_json` of a `kind`."""
    schema = msgspec.json.schema(kind)
    definitions = schema.pop("$defs", {})

    def inline(part: Any) -> Any:
        if isinstance(part, dict) and "$ref" in part:
            return inline(definitions[part["$ref"].rpartition("/")[2]])
        if isinstance(part, dict):
            return {key: inline(value) for key, value in part.items()}
        return [inline(item) for item in part] if isinstance(part, list) else part

    return gives("application/json", inline(schema))


def gives(media_type: str, schema: object = None) -> dict[str, Any]:
    content = {media_type: {"schema": schema} if schema else {}}
    return {"response_class": Response, "openapi_extra": {"responses": {"200": {"content": content}}}}


def as_jpeg(crop: np.ndarray) -> Response:
    """`crop` is BGR. Pillow, so that browsing the console loads no OpenCV."""
    from PIL import Image

    Image.fromarray(crop[..., ::-1]).save(buffer := io.BytesIO(), "JPEG", quality=90)
    return Response(buffer.getvalue(), media_type="image/jpeg")
