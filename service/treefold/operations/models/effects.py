"""A feature's partial dependence, over the rows that the model's job kept."""

from pydantic import TypeAdapter

from treefold.errors import Conflict
from treefold.learning.explain.effects import partial_dependence, place_of_feature
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key, read_record
from treefold.operations.models.registry import get_model, open_model
from treefold.schemas.explanations import Effect

_EFFECTS, _NAME = TypeAdapter(list[Effect]), "effects.json"


def get_effect(context: Context, ref: str, feature: str) -> Effect:
    if effects := get_effects(context, ref, [feature]):
        return effects[0]
    raise Conflict(
        "no_effects",
        "This model has no rows on record to average its effects over. Retrain it to get them.",
    )


def get_effects(context: Context, ref: str, features: list[str]) -> list[Effect]:
    """One for each feature, or none if the model has nothing to make them from."""
    details = get_model(context, ref)
    _, model = open_model(context, details.id)
    places = [place_of_feature(model.encoder.names, name) for name in features]
    if details.job_id is None:
        with context.artifacts.open(model_key(details.id, _NAME)) as file:
            effects = _EFFECTS.validate_json(file.read())
        return [effects[place] for place in places if effects]
    _, held_out, sample = read_record(context.artifacts, details.id, model)
    # Release 0.1.0 kept only held-out rows. They serve, unless a refit has encoded rows anew.
    if sample is None and held_out is not None and held_out.ensemble is None:
        sample = held_out.matrix
    if sample is None:
        return []
    return [partial_dependence(model, name, sample, None, context.n_threads) for name in features]


def keep_effects(context: Context, model_id: str, effects: list[Effect]) -> None:
    """For an imported model, which brings every feature's effect in place of any rows."""
    with context.artifacts.write(model_key(model_id, _NAME)) as file:
        file.write(_EFFECTS.dump_json(effects))
