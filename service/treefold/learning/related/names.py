"""What a column's name says about it."""

import re

SUBJECTS = {"customer", "client", "user", "patient", "subject", "account", "member", "person"}
_ID_WORDS = {"id", "uuid", "guid"}
_SUBJECT_ID = re.compile(f"({'|'.join(sorted(SUBJECTS))}|cust)(id|no|nr|num|number|key|code|name)?")


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def is_named_as_id(name: str) -> bool:
    words = words_in(name)
    return bool(_ID_WORDS & {words[0], words[-1]} or _SUBJECT_ID.fullmatch("".join(words)))
