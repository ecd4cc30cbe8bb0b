"""Every tool that is listed works, through the official client, on both transports."""

import json

import pytest
import trio
from jsonschema import Draft202012Validator
from mcp.shared.exceptions import MCPError

from mnemesh.mcp.replies import REPLY_BYTES
from mnemesh.sdk.operations import OPERATIONS
from tests.devices import pair
from tests.mcp.clients import over_http, over_stdio
from tests.web.nodes import served

DEFAULT = {"remember", "recall", "profile", "context", "get", "list", "correct", "forget"}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with served(tmp_path_factory.mktemp("mcp")) as node:
        yield node


def arguments_for(tool, memory, other):
    """Arguments with which a tool must succeed. Those that are plain text need no entry here."""

    def fresh():
        return memory.add(f"Redis number {memory.status().digest} listens on 6379").id

    def conflict():
        memory.add("The cache port is 6379")
        keep = memory.add("The cache port is 6380").id
        return {"conflict": memory.conflicts()[0].id, "keep": keep}

    def theirs():
        return {"id": other.share(other.add(f"Their note on {tool.name}").id).id}

    particular = {
        "add_many": lambda: {"items": [{"text": "one"}, {"text": "two"}]},
        "add_turn": lambda: {"role": "user"},
        "confirm": theirs,
        "dispute": theirs,
        "end_triple": lambda: {"id": memory.add_triple("app", "uses", "redis").id},
        "get_slot": lambda: {"key": memory.set_slot("editor", "vim") and "editor"},
        "resolve": conflict,
        "retentions": lambda: {"ids": [fresh()]},
        "slot_history": lambda: {"key": memory.set_slot("editor", "vim") and "editor"},
        "unlink": lambda: {"to": (to := fresh()), "id": memory.link(fresh(), to).id},
        "update": lambda: {"importance": 0.9},
    }.get(tool.name, dict)()
    required = (name for name in tool.input_schema.get("required", ()) if name not in particular)
    return particular | {
        name: fresh() if name in ("id", "to", "start", "end") else "redis" for name in required
    }


async def call_each(client, memory, other):
    tools = (await client.list_tools()).tools
    for tool in tools:
        Draft202012Validator.check_schema(tool.input_schema)
        arguments = arguments_for(tool, memory, other)
        Draft202012Validator(tool.input_schema).validate(arguments)
        result = await client.call_tool(tool.name, arguments)
        assert not result.is_error, (tool.name, result.content)
        assert 0 < len(result.content[0].text.encode()) <= REPLY_BYTES
    return {tool.name for tool in tools}


async def test_every_operation_for_agents_is_a_tool_that_works(device):
    laptop = device("laptop")
    memory, other = laptop.open(), laptop.open("other")
    await trio.to_thread.run_sync(pair, device("desktop").open(), memory)
    async with over_stdio(laptop, "--tools", "all") as client:
        called = await call_each(client, memory, other)
    offered = {name for name, operation in OPERATIONS.items() if operation.exposure == "agents"}
    assert called == offered - {"add"} | {"remember"}
    assert called >= {"status", "settings", "devices", "sync"}
    assert not called & {
        "erase",
        "invite",
        "revoke",
        "rekey",
        "create_token",
        "export",
        "import_file",
        "backup",
    }


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_default_tools_and_the_resources_work_over_http(node, mode):
    memory = node.device.open(mode, background=False)
    memory.add_rule("Answer in British English")
    async with over_http(node, node.token(agent=mode), mode=mode) as client:
        assert await call_each(client, memory, None) == DEFAULT
        assert "`remember`" in client.instructions
        resources = (await client.list_resources()).resources
        assert [resource.name for resource in resources] == ["profile", "persona"]
        for uri in (*(resource.uri for resource in resources), f"mnemesh://memory/{memory.rules()[0].id}"):
            assert "British English" in (await client.read_resource(uri)).contents[0].text
        with pytest.raises(MCPError, match="no resource"):
            await client.read_resource("mnemesh://keys")


async def test_the_default_list_is_small_and_annotated(node):
    async with over_http(node, node.token()) as client:
        tools = (await client.list_tools()).model_dump(by_alias=True, exclude_none=True, mode="json")["tools"]
    assert len(json.dumps(tools).encode()) <= 6000
    hints = {tool["name"]: tool["annotations"] for tool in tools}
    assert {name for name in hints if not hints[name]["readOnlyHint"]} == {"remember", "correct", "forget"}
    assert {name for name in hints if hints[name].get("destructiveHint")} == {"forget"}


async def test_a_read_only_client_has_no_tool_that_changes_anything(device):
    laptop = device()
    memory = laptop.open(background=False)
    id = memory.add("Redis listens on 6379", time="2020-01-01").id
    memory.set_slot("redis", "yes")
    before = memory.status().digest
    async with over_stdio(laptop, "--tools", "all", "--read-only") as client:
        assert "remember" not in client.instructions
        for tool in (await client.list_tools()).tools:
            required = tool.input_schema.get("required", ())
            arguments = {name: id if name in ("id", "ids", "start", "end") else "redis" for name in required}
            assert not (await client.call_tool(tool.name, arguments)).is_error, tool.name
        with pytest.raises(MCPError, match="no tool"):
            await client.call_tool("remember", {"text": "more"})
    assert memory.status().digest == before


async def test_no_tool_shows_or_changes_what_another_agent_keeps_private(node):
    owner = node.device.open("private", background=False)
    id = owner.add("zebraquartz redis listens on 6379", tags=["zebraquartz"], pinned=True).id
    owner.set_slot("redis", "zebraquartz")
    owner.add_triple("redis", "hides", "zebraquartz")
    owner.log("zebraquartz redis restarted")
    owner.record_run("redis", error="zebraquartz")
    before = owner.list()
    async with over_http(node, node.token(), "?tools=all&agent=curious") as client:
        for tool in (await client.list_tools()).tools:
            required = tool.input_schema.get("required", ())
            arguments = {name: id if name in ("id", "ids", "to", "start") else "redis" for name in required}
            for more in ({}, {"all_agents": True}, {"id": id}, {"by": "private"}, {"owner": "private"}):
                result = await client.call_tool(tool.name, arguments | more)
                assert "zebraquartz" not in result.content[0].text, (tool.name, more)
    assert owner.list() == before


@pytest.mark.parametrize("tools", ["", "?tools=all"])
async def test_a_tool_refuses_each_argument_that_it_does_not_list(node, tools):
    memory = node.device.open(background=False)
    before = memory.status().digest
    async with over_http(node, node.token(), tools) as client:
        secret = {"text": "ghp_" + "a1B2c3D4e5F6" * 3, "allow_secrets": True}
        reply = (await client.call_tool("remember", secret)).content[0].text
        assert reply.startswith("Error: remember has no argument 'allow_secrets'; it takes text, ")
        assert reply.count("allow_secrets") == 1
        for tool in (await client.list_tools()).tools:
            operation = OPERATIONS[{"remember": "add"}.get(tool.name, tool.name)]
            for name in operation.signature.parameters.keys() - tool.input_schema["properties"].keys():
                result = await client.call_tool(tool.name, {name: True})
                assert result.is_error
                assert f"no argument {name!r}" in result.content[0].text
    assert memory.status().digest == before
