"""WhisperX's JSON: timed segments, with anonymous labels if it was diarized."""

from oathkeeper.commitments.readers.shapes import Seconds, checked
from oathkeeper.commitments.readers.turns import rejoin
from oathkeeper.commitments.transcript import Line, Speaker, Transcript
from oathkeeper.model.shapes import Shape


class _Segment(Shape):
    text: str
    start: Seconds = None
    end: Seconds = None
    speaker: str = ""


class _Result(Shape):
    segments: list[_Segment]


def read(value: object) -> Transcript:
    segments = [each for each in checked(_Result, value).segments if each.text.strip()]
    speakers = {label: Speaker.called(label) for label in {each.speaker for each in segments}}
    lines = [Line(speakers[each.speaker], each.text.strip(), each.start, each.end) for each in segments]
    return Transcript("whisperx", rejoin(lines, cues=True))
