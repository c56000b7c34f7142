"""A model with a domain of its own, from public names alone."""

from mesa_gabm import Decision, Domain, GenerativeAgent, GenerativeModel
from mesa_gabm.reporting import Table, picture_of


class MarketDomain(Domain):
    def title(self, run):
        return "A market"

    def sections(self, run):
        sales = run.decisions.query("choice == 'buy'").groupby("step").size()
        table = Table(("Day", "Sales"), rows=list(sales.items()))
        return {"Sales": ["What the stall sold.", table, picture_of([lambda ax: ax.bar(sales.index, sales)])]}


class Shopper(GenerativeAgent):
    def turn(self):
        self.choice = yield from self.decide(Decision("shop", "Buy or pass?", ("buy", "pass"), (0.6, 0.4)))


class Market(GenerativeModel):
    domain = MarketDomain()

    def __init__(self, prices=(1, 2), **arguments):
        super().__init__(**arguments)
        self.prices = prices
        Shopper.create_agents(self, 9)
        buyers = {"buyers": lambda market: market.agents.get("choice").count("buy")}
        self.datacollector = self.make_datacollector(model_reporters=buyers, agent_reporters={"choice": "choice"})
