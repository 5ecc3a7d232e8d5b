"""What a dataset's layout says about one of its files."""

from dataclasses import dataclass
from pathlib import Path

from facesift.training.prepared import Split


@dataclass(frozen=True)
class Item:
    path: Path
    label: int
    set: str
    method: str = ""
    source: str = ""
    """The footage that it shows or was made from. Empty: judged from its name and pictures."""
    people: tuple[str, ...] = ()
    """Whose bodies and faces it shows, as far as the layout tells."""
    split: Split | None = None
    """The publisher's or the user's choice. None: `prepare` chooses."""
    mask: Path | None = None
    """A video that is bright where this one was forged."""
