# Talks to the agent through the official Python clients, and prints what each got as JSON.
import asyncio
import json
import os
import sys
from datetime import date

import acp
import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import new_text_message
from a2a.types import GetTaskRequest, Role, SendMessageRequest, TaskState
from acp import schema
from ag_ui.core import Event, RunAgentInput, UserMessage
from mcp import Client, types
from mcp.client.oauth import BearerAuth
from openai import AsyncOpenAI
from pydantic import BaseModel, Field, TypeAdapter

URL, TOKEN, WRITE, *EDITOR_COMMAND = sys.argv[1:]
http = httpx.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=None)


class Order(BaseModel):
    code: str = Field(pattern=r"^(?P<shop>[a-z]+)\-\d$")
    due: date
    parts: list["Order"]
    note: str | None = None


async def with_openai():
    client = AsyncOpenAI(base_url=f"{URL}/v1", api_key=TOKEN, _strict_response_validation=True)
    [model] = (await client.models.list()).data
    order = {"code": "tea-1", "due": "2030-01-02", "parts": [], "note": None}
    messages = [{"role": "user", "content": f"say {json.dumps(order)}"}]
    async with client.chat.completions.stream(model=model.id, messages=messages, response_format=Order) as stream:
        parsed = (await stream.get_final_completion()).choices[0].message.parsed
    return [parsed.code, parsed.due.day]


async def with_mcp():
    async def approve(context, params):
        return types.ElicitResult(action="accept", content={"approve": True})

    answers = []
    for mode in ["auto", "legacy"]:
        async with Client(f"{URL}/mcp", auth=BearerAuth(TOKEN), mode=mode, elicitation_callback=approve) as client:
            answers.append((await client.call_tool("chat", {"message": WRITE})).structured_content["answer"])
    return answers


async def with_a2a():
    client = await create_client(URL, ClientConfig(httpx_client=http))

    async def send(text, **ids):
        request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER, **ids))
        first, *_ = [event async for event in client.send_message(request)]
        return await client.get_task(GetTaskRequest(id=first.task.id))

    asking = await send(WRITE)
    done = await send("yes", task_id=asking.id, context_id=asking.context_id)
    return [TaskState.Name(asking.status.state), done.artifacts[0].parts[0].text]


async def with_ag_ui():
    async def run(**more):
        body = RunAgentInput(thread_id="t", run_id="r", messages=[UserMessage(id="m", content=WRITE)], **more)
        lines = (await http.post(f"{URL}/ag-ui", content=body.model_dump_json(by_alias=True))).text.splitlines()
        return [events.validate_json(line[6:]) for line in lines if line.startswith("data: ")]

    events = TypeAdapter(Event)
    [asked] = (await run())[-1].outcome.interrupts
    rest = await run(resume=[{"interrupt_id": asked.id, "status": "resolved", "payload": {"approved": True}}])
    return "".join(event.delta for event in rest if event.type == "TEXT_MESSAGE_CONTENT")


async def with_acp():
    class Editor:
        async def session_update(self, **_):
            pass

        async def request_permission(self, options, **_):
            outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
            return schema.RequestPermissionResponse(outcome=outcome)

    async with acp.spawn_agent_process(Editor(), *EDITOR_COMMAND, env=os.environ) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
        prompt = [schema.TextContentBlock(type="text", text=WRITE)]
        response = await agent.prompt(session_id=session.session_id, prompt=prompt)
    with open("note.txt") as note:
        return [response.stop_reason, note.read()]


async def main():
    clients = [with_openai, with_mcp, with_a2a, with_ag_ui, with_acp]
    print(json.dumps({client.__name__: await client() for client in clients}))


asyncio.run(main())
