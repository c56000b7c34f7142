"""Loading a checkpoint as a model of text, also where it can see or hear."""

from typing import Any

import transformers

_OTHER_SENSES = ("vision_tower", "vision_model", "visual", "audio_tower", "multi_modal_projector")


def load_text_model(llm: str, **settings: Any) -> Any:
    """The model without its parts for images and sound. `settings` go to `from_pretrained`."""
    source = {name: settings[name] for name in ("revision", "subfolder", "cache_dir") if name in settings}
    kind = transformers.PreTrainedConfig.get_config_dict(llm, **source)[0].get("model_type")
    config = transformers.CONFIG_MAPPING[kind] if kind in transformers.CONFIG_MAPPING else None  # noqa: SIM401
    # Mistral 3, for one, has no class for text alone.
    sees = config in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    whole = sees and config not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    loader = transformers.AutoModelForImageTextToText if whole else transformers.AutoModelForCausalLM
    model = loader.from_pretrained(llm, **settings)
    for part in _OTHER_SENSES:
        if hasattr(model.base_model, part):
            setattr(model.base_model, part, None)
    return model
