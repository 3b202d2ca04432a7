"""What the viewer's page asks for: a text's layers, and the reasons for one decision."""

import orjson
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from spanwright.doc import Doc
from spanwright.drawing import html
from spanwright.errors import named
from spanwright.explanation import Decision
from spanwright.facts.extraction import extract
from spanwright.facts.syntax import is_parsed
from spanwright.pipeline import Model
from spanwright.web.api import answer
from spanwright.web.pages import templates

MAX_CHARACTERS = 20_000
_SOURCE = "the text"  # For messages

router = APIRouter(include_in_schema=False)


class Text(BaseModel):
    text: str = Field(max_length=MAX_CHARACTERS)


class Question(Text):
    layer: str
    start: int
    end: int
    label: str = ""


def _facts(model: Model, doc: Doc) -> str:
    """Where a relation and an event have the same words, only the later is shown."""
    found = extract(doc, model) if is_parsed(doc) else ()
    distinct = {frozenset((x.start, x.end, x.text) for x in fact.parts): fact for fact in found}
    if not (facts := list(distinct.values())):
        return ""
    return html.section("Facts", [templates.get_template("facts.html").render(facts=facts)])


def _view(model: Model, text: str) -> bytes:
    doc = model(Doc(text, source=_SOURCE))
    shown = html.fragment(doc, explained=model.layers, more=_facts(model, doc))
    return orjson.dumps({"html": shown})


def decisions(model: Model, asked: Question) -> list[Decision]:
    """Those of one layer at one place. The layer sees what it saw when the text was annotated."""
    named("layer", asked.layer, model.annotators)
    doc, at = Doc(asked.text, source=_SOURCE), (asked.start, asked.end)
    if earlier := list(model.annotators.values())[: model.layers.index(asked.layer)]:
        doc = Model(model.tokenizer, earlier)(doc)
    near = model[asked.layer].explain(doc, at=at).decisions
    exact = [x for x in near if (x.start, x.end) == at]
    around = [x for x in near if x.start <= asked.start and asked.end <= x.end]
    return [x for x in exact if str(x.label) == asked.label] or exact or around


def _why(model: Model, asked: Question) -> bytes:
    found = decisions(model, asked)
    shown = templates.get_template("why.html").render(decisions=found, layer=asked.layer)
    return orjson.dumps({"html": shown})


@router.post("/view")
async def view(given: Text, request: Request) -> Response:
    return await answer(_view, request.app.state.model, given.text)


@router.post("/why")
async def why(given: Question, request: Request) -> Response:
    return await answer(_why, request.app.state.model, given)
