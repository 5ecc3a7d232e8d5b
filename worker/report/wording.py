"""A verdict's codes, times and names, as people are shown them."""

from facesift.schemas.verdict import Decision, Reason, Verdict

DECISIONS = {
    Decision.FAKE: "Fake",
    Decision.REVIEW: "Review",
    Decision.CLEAR: "Clear",
    Decision.NO_FACE: "No face",
    Decision.ERROR: "Error",
}
"""In the order in which the page lists them."""

REASONS = {
    Reason.FORGED_FACE: "A face shows strong signs of forgery.",
    Reason.SUSPECT_FACE: "A face shows some signs of forgery, too few to be sure.",
    Reason.INCOMPLETE: "Part of the video could not be read, and was not checked.",
    Reason.FACES_TOO_SMALL: "Some faces were too small to judge.",
    Reason.FACES_TOO_POOR: "Some faces were too dark, hidden or turned away to judge.",
    Reason.TOO_MANY_FACES: "There were too many faces to check them all.",
    Reason.SEGMENT_MISSING: "Part of the stream never arrived, and was not checked.",
    Reason.SEGMENT_LATE: "Part of the stream arrived out of order.",
    Reason.SEGMENT_DUPLICATE: "Part of the stream arrived twice, and was counted once.",
    Reason.STREAM_ABANDONED: "The stream stopped without its last part.",
    Reason.STATE_LOST: "The findings for an earlier part of the stream were lost.",
    Reason.MODEL_CHANGED: "The model was replaced during the stream.",
    Reason.DETAILS_DROPPED: "The least suspicious people and times are left out, for size.",
}

_FINDINGS = {
    Decision.CLEAR: "No sign of forgery was found.",
    Decision.NO_FACE: "No face could be judged.",
}


def explain(verdict: Verdict) -> list[str]:
    """Why the verdict is what it is, the main cause first."""
    finding = verdict.error.message if verdict.error else _FINDINGS.get(verdict.decision)
    reasons = [text for reason, text in REASONS.items() if reason in verdict.reasons]
    return [finding, *reasons] if finding else reasons


def clock(time_s: float) -> str:
    """As a video player shows it: 0:07, 12:30 or 1:02:03."""
    minutes, seconds = divmod(round(time_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a file's name cannot act."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
