"""How play responds to the rules: the weights of a game's features, fitted on real decisions under many designs.

A game gives `features`, and may give `feature_key` and `design_numbers`. Then:

    weights = fit_weights([(game, plays), ...], "Author (2020). Title")  # plays as `read_humans` gives them
    GameModel(other_design, players="bayesian", llm="none", weights=weights).run_model()
    weights.model_copy(update={"errors": {"cooperation": 0.09}}).save(shipped_file(game))

A shipped file is found by the game's name. The base rates travel with the weights: those of all the plays pooled,
or any that `fit_weights` is given. At a design on which a table was calibrated, shipped weights yield to that table,
unless their `own_rates` is off. Weights that a model is given always apply, so that a design can be left out.
"""

from mesa_gabm.games.weights.fit import fit_weights
from mesa_gabm.games.weights.stored import KindWeights, Treatment, Weights, shipped_file, shipped_weights

__all__ = ["KindWeights", "Treatment", "Weights", "fit_weights", "shipped_file", "shipped_weights"]
