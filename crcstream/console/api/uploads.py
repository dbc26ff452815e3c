"""Photos in a request: the files of a multipart form under any field names, or else the body itself."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any, NamedTuple

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import UploadFile

from crcstream.console.state import Shared

MAX_FILES = 100
_IN_MEMORY = 1 << 20
_BINARY = {"type": "string", "format": "binary"}


class Upload(NamedTuple):
    photos: list[tuple[str, IO[bytes]]]
    """Each with its file's name."""
    fields: dict[str, str]


async def _upload(request: Request, state: Shared) -> AsyncIterator[Upload]:
    async with AsyncExitStack() as stack:
        stack.enter_context(state.darkroom.place())
        upload = Upload([], {})
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            form = await stack.enter_async_context(request.form(max_files=MAX_FILES, max_fields=10))
            for field, value in form.multi_items():
                if isinstance(value, UploadFile):
                    upload.photos.append((value.filename or field, value.file))
                else:
                    upload.fields[field] = value
        else:
            body = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115 the stack closes it
            async for chunk in request.stream():
                body.write(chunk)
            if body.tell():
                body.seek(0)
                upload.photos.append(("photo", body))
        if not upload.photos:
            raise HTTPException(422, "no photo: send it with curl -F photo=@FILE, or --data-binary @FILE")
        yield upload


Uploaded = Annotated[Upload, Depends(_upload, scope="function")]


def takes_photos(several: bool, **fields: str) -> dict[str, Any]:
    """The OpenAPI description of such a body; `fields` are the form's text fields and what they mean."""
    properties: dict[str, Any] = {
        name: {"type": "string", "description": text} for name, text in fields.items()
    }
    properties["photo"] = {"type": "array", "items": _BINARY} if several else _BINARY
    form = {"type": "object", "properties": properties, "required": list(properties)}
    content = {"multipart/form-data": {"schema": form}, "image/*": {"schema": _BINARY}}
    return {"requestBody": {"required": True, "content": content}}
