"""The scenario in camel-oasis. It runs in an environment of its own: python oasis_forum.py SCENARIO.json"""

import asyncio
import json
import sys
import time
from pathlib import Path
from typing import Any

import oasis
from camel.models import ModelFactory
from camel.prompts import TextPrompt
from camel.types import ModelPlatformType
from camel.utils import BaseTokenCounter
from oasis import ActionType, AgentGraph, LLMAction, ManualAction, Platform, SocialAgent, UserInfo

PERSONA = TextPrompt("You are a member of a Reddit community. Act by calling a tool. You wrote before:\n{history}")


class RoughCounter(BaseTokenCounter):
    """The default one downloads a vocabulary."""

    def count_tokens_from_messages(self, messages: list[Any]) -> int:
        return len(str(messages)) // 4

    def encode(self, text: str) -> list[int]:
        return list(map(ord, text))

    def decode(self, token_ids: list[int]) -> str:
        return "".join(map(chr, token_ids))


async def main(scenario: dict[str, Any]) -> dict[str, float]:
    model = ModelFactory.create(
        ModelPlatformType.OPENAI_COMPATIBLE_MODEL,
        scenario["llm"],
        api_key="unused",
        url=scenario["server"] + "/v1",
        token_counter=RoughCounter(),
        timeout=7200,
        model_config_dict={"tool_choice": scenario["tool_choice"]} if "tool_choice" in scenario else None,
    )
    graph, actions = AgentGraph(), [ActionType.CREATE_POST, ActionType.CREATE_COMMENT]
    for number, history in enumerate(scenario["histories"]):
        info = UserInfo(f"user{number}", f"user{number}", "", {"history": history}, "reddit")
        graph.add_agent(SocialAgent(number, info, PERSONA, model=model, agent_graph=graph, available_actions=actions))
    length = len(scenario["titles"])
    platform = Platform("forum.db", refresh_rec_post_count=length, max_rec_post_len=length, show_score=True)
    forum = oasis.make(agent_graph=graph, platform=platform, database_path="forum.db")
    await forum.reset()
    agents = [agent for _, agent in graph.get_agents()]
    await forum.step(
        {agents[0]: [ManualAction(ActionType.CREATE_POST, {"content": title}) for title in scenario["titles"]]}
    )
    start, used = time.perf_counter(), time.process_time()
    for _ in range(scenario["steps"]):
        await forum.step({agent: LLMAction() for agent in agents})
    spent = {"seconds": time.perf_counter() - start, "processor seconds": time.process_time() - used}
    written = sum(platform.db.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0] for table in ("post", "comment"))
    await forum.close()
    return spent | {"attempts": len(agents) * scenario["steps"], "completed": written - length}


if __name__ == "__main__":
    Path("result.json").write_text(json.dumps(asyncio.run(main(json.loads(Path(sys.argv[1]).read_bytes())))))
