"""POST /annotate, and the threads that keep the models' work off the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from spanwright.web.guards import MAX_BYTES

MAX_TEXTS = 10_000
MAX_CHARACTERS = 1_000_000  # Of one text, whose layers are all in memory at once
THREADS = 4
Records = Callable[[list[str]], Iterable[dict[str, Any]]]

router = APIRouter()
# These threads last, because each keeps its own cache of words.
_workers = ThreadPoolExecutor(THREADS, "spanwright")


async def answer(work: Callable[..., bytes], *arguments: object) -> Response:
    """The JSON that a function makes in a worker thread."""
    body = await asyncio.wrap_future(_workers.submit(work, *arguments))
    return Response(body, media_type="application/json")


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    texts: list[Annotated[str, Field(max_length=MAX_CHARACTERS)]] = Field(
        max_length=MAX_TEXTS,
        fail_fast=True,
        description=f"Each is one document, of up to {MAX_CHARACTERS:,} characters.",
        examples=[["Maria Lopez flew to Berlin."]],
    )


class Docs(BaseModel):
    docs: list[dict[str, Any]] = Field(
        description="One for each text, in order, as a line of JSONL: the text, and a field for "
        "each layer. Offsets count code points and exclude the end."
    )


class Error(BaseModel):
    error: str = Field(description="What is wrong, and what to do.")


def _encoded(records: Records, texts: list[str]) -> bytes:
    """A Doc at a time, which saves memory and lets other threads run between them."""
    docs = (orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY) for record in records(texts))
    return b'{"docs":[%b]}' % b",".join(docs)


@router.post(
    "/annotate",
    response_model=Docs,
    response_description="The annotated documents.",
    description=f"Run the model on up to {MAX_TEXTS:,} texts, in up to {MAX_BYTES:,} bytes.",
    responses={
        403: {"model": Error, "description": "The Host is unknown, or another site's page asked."},
        413: {"model": Error, "description": "The body is too large."},
        422: {"model": Error, "description": "The body is wrong, or the model refuses a text."},
    },
)
async def annotate(given: Texts, request: Request) -> Response:
    return await answer(_encoded, request.app.state.records, given.texts)
