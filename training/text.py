"""Reads the text files that people write: recipes, label tables and saved verdicts."""

from pathlib import Path

from charset_normalizer import from_bytes

from facesift.training.errors import TrainingError


def read_text(path: Path) -> str:
    """The file's text with plain line ends, in any encoding that editors and spreadsheets save."""
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1).best()
    if text is None:
        raise TrainingError(f"{path} is not a text file; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
