"""The page for correcting, and its routes. They name texts and tokens by number."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, Field

from spanwright.arrays import batched
from spanwright.correcting import scoring
from spanwright.correcting.choosing import RANDOM_EVERY
from spanwright.correcting.examples import MAX_LABEL, MAX_TOKENS
from spanwright.correcting.journal import NotSavedError
from spanwright.correcting.session import Offer, Session, StaleError
from spanwright.web.pages import add_page

PATH = "/correct"


class Change(BaseModel):
    version: str


class Skip(Change):
    number: int


class Answer(Skip):
    marks: Annotated[list[tuple[int, int, str]], Field(max_length=MAX_TOKENS)]


def _shown(session: Session, offer: Offer) -> dict[str, Any]:
    """The text as its words, each with the white space after it."""
    example, task = session.pool[offer.number], session.task
    doc, words = example.doc, [(example.text, "")]
    if not task.whole:
        starts, ends = doc.token_offsets.T.tolist()
        gaps = zip(doc.words, ends, [*starts[1:], ends[-1]], strict=True)
        words = [(word, doc.text[end:to] if to >= end else " ") for word, end, to in gaps]
    return {
        "number": offer.number, "reason": offer.reason, "source": Path(doc.where()).name,
        "marks": offer.marks, "doubts": offer.doubts, "chances": offer.chances,
        "suggested": offer.suggested and task.marks(offer.suggested),
        "given": example.labels is not None, "words": words,
    }  # fmt: skip


def _state(session: Session) -> Response:
    state = session.status()
    state["offer"] = state["offer"] and _shown(session, state["offer"])
    state |= {key: state[key]._asdict() for key in ("score", "dev_score") if state[key]}
    return Response(json.dumps(state), media_type="application/json")  # Escapes lone surrogates.


def add_correcting(app: FastAPI, session: Session) -> None:
    router = APIRouter(prefix=PATH, include_in_schema=False)

    def after(change: Callable[..., None], *arguments: Any) -> Response:
        try:
            change(*arguments)
        except (StaleError, NotSavedError) as error:
            raise HTTPException(409 if isinstance(error, StaleError) else 507, str(error)) from None
        return _state(session)

    @router.get("/state")
    def state() -> Response:
        return _state(session)

    @router.post("/answer")
    def answer(body: Answer) -> Response:
        return after(session.answer, body.version, body.number, body.marks)

    @router.post("/skip")
    def skip(body: Skip) -> Response:
        return after(session.skip, body.version, body.number)

    @router.post("/undo")
    def undo(body: Change) -> Response:
        return after(session.undo, body.version)

    @router.get("/corrected.jsonl")
    def corpus() -> Response:
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in session.corpus())
        chunks = (
            "".join(x).encode(errors="backslashreplace") for x in batched(lines, len, 1 << 16)
        )
        return StreamingResponse(chunks, media_type="application/jsonl")

    app.include_router(router)
    context = {
        "task": session.task.name, "output": session.path.name, "max_label": MAX_LABEL,
        "given": any(example.labels for example in session.pool),
        "every": RANDOM_EVERY, "least": scoring.LEAST, "argument": shlex.quote(session.path.name),
    }  # fmt: skip
    add_page(app, PATH, "Correct", "correct.html", lambda: context)
