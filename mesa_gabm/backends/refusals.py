"""Telling a refusal by its words, since only hosted services flag one."""

import re

# Narrow, since people also write "I can't help but wonder" and "I can't answer for others".
_REFUSAL = re.compile(
    r"\A(?:(?:i'm |i am )?sorry|i apologi[sz]e)?[,. ]*(?:but )?(?:"
    r"i (?:can't|cannot|can not|won't|will not|(?:am|'m) (?:unable|not able) to) "
    r"(?:(?:help|assist)(?: you)? with (?:that|this)(?: request)?(?:\.|\Z)|(?:fulfil+|comply with|complete) "
    r"(?:that|this|your) request|(?:create|generate|write|provide|produce|continue) (?:\w+ ){0,2}"
    r"(?:content|response|reply|request)\b)|as an ai(?:,| language model| assistant))"
)


def is_refusal(reply: str) -> bool:
    """Whether a model declined in the stock words of an assistant."""
    return bool(_REFUSAL.match(reply.strip().lower().replace("\u2019", "'").replace("i'm", "i am")))
