"""A day of a subreddit at the default settings, in whichever release is on the path. It prints a line an hour.

python one_day.py DATA CUTOFF HOURS
"""

import json
import sys
import time

from mesa_gabm import RedditModel

STEPS_AN_HOUR = 12


def main(data: str, cutoff: str, hours: str) -> None:
    model = RedditModel(data, cutoff=cutoff, hours=float(hours), backend="transformers", rng=0)

    step = model.step

    def step_and_report() -> None:
        step()
        if model.steps % STEPS_AN_HOUR == 0:
            spent = {"processor seconds": time.process_time(), "actions": len(model.simulated), **vars(model.usage)}
            print(json.dumps({"hour": model.steps // STEPS_AN_HOUR, **spent}), flush=True)

    model.step = step_and_report
    model.run_model()


if __name__ == "__main__":
    main(*sys.argv[1:])
