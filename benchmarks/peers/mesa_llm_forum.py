"""The scenario in mesa-llm. It runs in an environment of its own: python mesa_llm_forum.py SCENARIO.json"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import mesa
from mesa_llm.llm_agent import LLMAgent
from mesa_llm.memory.st_memory import ShortTermMemory
from mesa_llm.parallel_stepping import step_agents_parallel_sync
from mesa_llm.reasoning.react import ReActReasoning
from mesa_llm.tools.tool_decorator import tool


@tool
def create_post(agent: Any, content: str) -> str:
    """Start a post of your own.

    Args:
        content: Its text.
    """
    agent.model.written.append(content)
    return "posted"


@tool
def create_comment(agent: Any, post_id: int, content: str) -> str:
    """Comment on a post.

    Args:
        post_id: The post's number.
        content: The comment's text.
    """
    agent.model.written.append(content)
    return "commented"


class User(LLMAgent):
    async def astep(self) -> None:
        try:
            plan = await self.reasoning.aplan(
                self.model.feed, selected_tools=["create_post", "create_comment"], tool_calls=self.model.tool_choice
            )
        except json.JSONDecodeError:
            # Its first call's JSON met the output cap, so the second call is never made.
            self.model.faults["cut off"] += 1
            return
        await self.aapply_plan(plan)


def main(scenario: dict[str, Any]) -> dict[str, float]:
    forum = mesa.Model()
    posts = "\n".join(f"{number}. {title}" for number, title in enumerate(scenario["titles"], start=1))
    forum.feed, forum.written, forum.faults = f"The front page:\n{posts}\nPost, or comment on a post.", [], Counter()
    forum.tool_choice = scenario.get("tool_choice", "auto")
    for history in scenario["histories"]:
        persona = f"You are a member of a Reddit community. You wrote before:\n{history}"
        user = User(forum, ReActReasoning, f"openai/{scenario['llm']}", persona, api_base=scenario["server"] + "/v1")
        # Its default memory would make more calls, to summarise.
        user.memory = ShortTermMemory(user, display=False)
    start, used = time.perf_counter(), time.process_time()
    for _ in range(scenario["steps"]):
        forum.steps += 1
        step_agents_parallel_sync(list(forum.agents))
    spent = {"seconds": time.perf_counter() - start, "processor seconds": time.process_time() - used}
    attempts = len(forum.agents) * scenario["steps"]
    return spent | {"attempts": attempts, "completed": len(forum.written), **forum.faults}


if __name__ == "__main__":
    Path("result.json").write_text(json.dumps(main(json.loads(Path(sys.argv[1]).read_bytes()))))
