"""Keeping keys and passwords among a learner's parameters out of what is stored and shown."""

import re

_NAME = r"(?:(?:api|access|private|secret|subscription|license|auth)[-_]?key|secret|token|password|passwd|pwd|credentials?|authorization)"
# A quoted value under such a name, as an argument or in a mapping; and the password in an address.
_SECRET = re.compile(rf"""(?i){_NAME}['"]?\s*[=:]\s*b?(?:'([^'\n]+)|"([^"\n]+))|://[^/\s:@]*:([^/\s@]+)@""")
_SHORTEST = 6  # a shorter value may be an ordinary word where it stands without its name


def masked(text: str, described: str = "") -> str:
    """`text` with stars for the secrets that it names, and for those that the description of a learner names."""
    for found in _SECRET.finditer(described):
        if len(value := found[found.lastindex or 0]) >= _SHORTEST:
            text = text.replace(value, "***")

    def starred(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return f"{text[found.start() : start]}***{text[end : found.end()]}"

    return _SECRET.sub(starred, text)
