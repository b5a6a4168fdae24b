import asyncio

import pytest

from broadsheet.ranking.peers import Peer


@pytest.mark.anyio
async def test_a_silent_peer_holds_no_further_requests_and_is_used_again_once_it_answers():
    asked, thawed = [], asyncio.Event()

    async def frozen(request):
        asked.append(request)
        await thawed.wait()
        return request

    peer = Peer("encoder", frozen)
    first = asyncio.create_task(peer("first"))
    await asyncio.sleep(0.35)
    assert (await peer("second"), asked) == (None, ["first"])
    thawed.set()
    assert await first == "first"
    assert await asyncio.gather(peer("third"), peer("fourth")) == ["third", "fourth"]
