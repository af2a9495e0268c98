"""The format of chat completions, which OpenAI, llama.cpp, vLLM, LM Studio and LiteLLM share."""

import json
from collections.abc import Iterable, Sequence

from sadhana.core.events import Delta, Emit
from sadhana.core.messages import Image, Json, Message, Request, ToolSpec
from sadhana.models.base import Completion, RawCall
from sadhana.models.faults import TransientError, expecting_shape
from sadhana.models.transport import END_OF_STREAM


def write_fields(name: str, request: Request) -> Json:
    """All of the body but its messages."""
    body: Json = {
        "model": name,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": request.max_tokens,
    }
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.tools:
        body["tools"] = write_tools(request.tools)
    if request.schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    return body


def write_tools(tools: Sequence[ToolSpec]) -> list[Json]:
    return [
        {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
        for t in tools
    ]


def write_message(message: Message) -> Json:
    written: Json = {"role": message.role, "content": message.content}
    if message.images:
        written["content"] = [{"type": "text", "text": message.content}, *map(_image, message.images)]
    if message.calls:
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(dict(call.arguments), ensure_ascii=False)},
            }
            for call in message.calls
        ]
    if message.role == "tool":
        written["tool_call_id"] = message.call_id
    return written


def _image(image: Image) -> Json:
    return {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{image.base64}"}}


@expecting_shape()
def read_chunks(chunks: Iterable[Json], emit: Emit) -> Completion:
    """Put a streamed reply together. A whole reply counts as a stream of one chunk."""
    text, reasoning, finish = "", "", ""
    calls: list[Json] = []
    usage: Json = {}
    for chunk in chunks:
        usage = chunk.get("usage") or usage
        choice = (chunk.get("choices") or [{}])[0]
        whole = chunk.get(END_OF_STREAM) or ("message" in choice and "delta" not in choice)
        finish = choice.get("finish_reason") or finish or ("stop" if whole else "")
        delta = choice.get("delta") or choice.get("message") or {}
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):
            reasoning += thought
            emit(Delta(thought, reasoning=True))
        if piece := _text(delta.get("content") or delta.get("refusal") or ""):
            text += piece
            emit(Delta(piece))
        for fragment in delta.get("tool_calls") or ():
            _add_fragment(calls, fragment)
    if finish in ("", "error"):
        raise TransientError("The model's reply broke off before its end.")
    return Completion(
        text,
        reasoning,
        tuple(RawCall(call["name"], call["arguments"], call["id"]) for call in calls),
        cut=finish in ("length", "content_filter"),
        input_tokens=int(usage.get("prompt_tokens") or 0),
        cached_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
        output_tokens=int(usage.get("completion_tokens") or 0),
    )


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _add_fragment(calls: list[Json], fragment: Json) -> None:
    """Some servers put every call at index 0, so a new id, or a name after whole arguments, also starts a call."""
    index, call_id, function = fragment.get("index"), str(fragment.get("id") or ""), fragment.get("function") or {}
    name, arguments = str(function.get("name") or ""), function.get("arguments") or ""
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = next((call for call in reversed(calls) if call["index"] == index), None)
    if (
        call is None
        or (name and call_id not in ("", call["id"]))
        or (name and arguments.startswith("{") and call["arguments"].endswith("}"))
    ):
        call = {"index": index, "id": call_id, "name": "", "arguments": ""}
        calls.append(call)
    call["name"] = call["name"] or name
    call["arguments"] += arguments
