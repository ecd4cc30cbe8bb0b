"""The tools: every operation that agents may use, and a few of them, worded for a model, by default."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from mnemesh.core.record import Record
from mnemesh.mcp.replies import ID_LENGTH, Writer, within_budget
from mnemesh.memory.adding import Added
from mnemesh.memory.briefing import Packed, Profile
from mnemesh.memory.operation import Operation
from mnemesh.sdk.callers import Caller
from mnemesh.sdk.operations import OPERATIONS
from mnemesh.sdk.schemas import arguments_type, summary
from mnemesh_storage.errors import InvalidInput

Json = dict[str, Any]

# A confined caller can use neither, and overriding the screen for secrets is for people to choose.
_UNLISTED = ("all_agents", "allow_secrets")
_ID = "A memory's id, as shown."
_NEW_PROJECT = '"." if it holds only for the current repository.'
_PROJECT = 'Default: the current repository, and general memories. "*" for every project.'
_SHOWN_CONFLICTS = 5
_NOISE = ("title", "format", "anyOf")


@dataclass(frozen=True)
class Tool:
    name: str
    operation: Operation[..., Any]
    description: str
    hints: Mapping[str, str] = field(default_factory=dict)
    """Arguments to describe. A default tool takes only these."""
    brief: bool = False
    reply: Callable[[Writer, Any], str] = Writer.reply

    @cached_property
    def listing(self) -> Json:
        effect = self.operation.effect
        annotations = {"readOnlyHint": effect == "reads", "openWorldHint": self.operation.slow}
        if effect != "reads":
            annotations["destructiveHint"] = effect == "removes"
        listed = {"name": self.name, "description": self.description, "annotations": annotations}
        return listed | {"inputSchema": self._schema()}

    def require_listed(self, names: Iterable[str]) -> None:
        listed = self.listing["inputSchema"]["properties"]
        for name in names:
            if name not in listed:
                takes = ", ".join(listed) or "none"
                raise InvalidInput(f"{self.name} has no argument {name!r:.60}; it takes {takes}")

    def _schema(self) -> Json:
        full = arguments_type(self.operation).json_schema()
        names = self.hints if self.brief else full["properties"].keys() | self.hints.keys()
        known = full["properties"] | {
            name: {"type": "integer"} for name in names if name not in full["properties"]
        }
        properties = {
            name: _simple(schema, full.get("$defs", {})) | ({"description": hint} if hint else {})
            for name, schema in known.items()
            if name in names and name not in _UNLISTED
            for hint in [self.hints.get(name)]
        }
        required = {"required": full["required"]} if "required" in full else {}
        return {"type": "object", "properties": properties, **required}


@cache
def toolbox(*, everything: bool, read_only: bool) -> dict[str, Tool]:
    caller = Caller("", confined=True, read_only=read_only)
    tools = {tool.operation: tool for tool in _default_tools(brief=not everything)}
    if everything:
        others = (operation for operation in OPERATIONS.values() if operation not in tools)
        tools |= {operation: Tool(operation.name, operation, summary(operation)) for operation in others}
    return {tool.name: tool for tool in tools.values() if not caller.refusal(tool.operation)}


def _default_tools(*, brief: bool) -> list[Tool]:
    def tool(name: str, operation: str, description: str, reply: Any = Writer.reply, /, **hints: str) -> Tool:
        return Tool(name, OPERATIONS[operation], description, hints, brief, reply)

    return [
        tool(
            "remember",
            "add",
            "Save one lasting fact, preference, decision or lesson for future conversations. Write it to "
            "stand alone, with names and values. Never save secrets. The reply names any memory that it "
            "contradicts.",
            _remembered,
            text="",
            tags="",
            importance="0 to 1; default 0.5.",
            project=_NEW_PROJECT,
            pinned="Always offer it at the start of a conversation.",
        ),
        tool(
            "recall",
            "recall",
            "Search memory by meaning and keywords. Use it before answering about the user, this project or "
            "earlier work, and before asking for something that you may have been told. Best match first.",
            Writer.lines,
            query="A question or a few words.",
            k="How many at most.",
            tags="Only memories with all of these.",
            project=_PROJECT,
            since="ISO 8601 date.",
            until="ISO 8601 date.",
        ),
        tool(
            "profile",
            "profile",
            "The user's standing rules and preferences, key facts and recent events. Call it once, at the "
            "start of a conversation, unless you were already given it.",
            _page,
            project=_PROJECT,
        ),
        tool(
            "context",
            "context",
            "Background for a task: the most useful memories, without repeats, within a budget.",
            _page,
            query="The task.",
            budget="Tokens.",
            project=_PROJECT,
        ),
        tool(
            "get",
            "get",
            "Read one memory in full, such as one that was shown as a preview.",
            id=_ID,
            offset="The character to go on from, in a long text.",
        ),
        tool(
            "list",
            "list",
            'Browse memories, newest first. With state "forgotten", the trash.',
            Writer.lines,
            limit="Default 30.",
            offset="",
            tags="",
            project=_PROJECT,
            state="",
        ),
        tool(
            "correct",
            "correct",
            "Replace a memory that is wrong or out of date. The old text is no longer recalled, and stays in "
            "the history.",
            _done("Corrected"),
            id=_ID,
            text="The whole new text.",
        ),
        tool(
            "forget",
            "forget",
            "Move a memory to the trash, on every device, when the user asks or it no longer matters. "
            "The user can restore it.",
            _done("Forgot"),
            id=_ID,
        ),
    ]


def _remembered(writer: Writer, added: Added) -> str:
    said = f"{'Already known as' if added.restated else 'Remembered as'} {added.id[:ID_LENGTH]}."
    if not added.conflicts:
        return said
    advice = "It seems to contradict these; `correct` or `forget` any that is out of date."
    return f"{said} {advice}\n{writer.lines(added.conflicts[:_SHOWN_CONFLICTS], 4000)}"


def _page(writer: Writer, page: Packed | Profile) -> str:
    return within_budget(page.text) or "Nothing is known yet."


def _done(verb: str) -> Callable[[Writer, Record], str]:
    return lambda writer, record: f"{verb}: {writer.line(record, 100)}"


def _simple(schema: Any, definitions: Json) -> Any:
    """A schema without references, titles or null, which cost context and which some clients refuse."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _simple(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    simple = {key: value for key, value in schema.items() if key not in _NOISE and value is not None}
    if "items" in schema:
        simple["items"] = _simple(schema["items"], definitions)
    if "properties" in schema:
        simple["properties"] = {
            name: _simple(held, definitions) for name, held in schema["properties"].items()
        }
    choices = [
        _simple(choice, definitions) for choice in schema.get("anyOf", ()) if choice.get("type") != "null"
    ]
    choices = [choice for at, choice in enumerate(choices) if choice not in choices[:at]]
    return simple | (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})
