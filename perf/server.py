"""A scripted chat server on 127.0.0.1: 200 ms, then 2 KB of reasoning or a short conclusion."""

import asyncio
import itertools
import socket

from aiohttp import web

REASONING = (
    "{n}. **Findings.** The patient has fever and a raised count, so option C is unlikely, "
    "while vitamin D deficiency (option A) would not explain the course of the illness.\n"
)
TEXT = "".join(REASONING.format(n=n) for n in range(1, 13))
served = itertools.count()


async def complete(request):
    is_second_turn = b"Therefore, among A through" in await request.read()
    await asyncio.sleep(0.2)
    # Numbered, so that no client can gain from replies being alike.
    text = "The answer is (B)." if is_second_turn else f"Case {next(served)}.\n{TEXT}\nANSWER: B"
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": "stop",
    }
    tokens = len(text) // 4
    usage = {"prompt_tokens": 250, "completion_tokens": tokens, "total_tokens": 250 + tokens}
    head = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
    return web.json_response({**head, "choices": [choice], "usage": usage})


if __name__ == "__main__":
    app = web.Application(client_max_size=2**28)
    app.router.add_post("/v1/chat/completions", complete)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    web.run_app(app, sock=listener, backlog=1024, print=None, access_log=None)
