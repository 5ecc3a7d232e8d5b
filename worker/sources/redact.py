"""Takes passwords and signatures out of URLs."""

import re

# The second form is a password that holds an unescaped "/", "?" or "#".
_USER = re.compile(r"://(?:[^\s/:@\[]{0,256}:(?!\d+/)\S{0,1024}?@(?![^\s/]*@)|[^\s/?#]*@)")
_QUERY = re.compile(r"(://[^\s?#]{0,2048})[?#][^\s\"]*")


def redact(text: str) -> str:
    """The text, with the user, password, query and fragment cut from each URL in it."""
    return _QUERY.sub(r"\1", _USER.sub("://", text))
