import json

from benchmarks import histories


def test_each_message_counts_once_and_a_detection_with_no_verdict_is_left_out_of_precision(tmp_path):
    said = ["I'll check in 5 minutes.", "I'll check in 5 minutes.", "I'll report back.", "All done."]
    event = {"event": "turn_end", "conversation_id": "chat", "at": "2026-03-11T10:00:00Z"}
    (tmp_path / "chat.jsonl").write_text("".join(json.dumps(event | {"text": text}) + "\n" for text in said))
    rows = histories.messages([tmp_path])
    assert [row["text"] for row in rows] == said[1:]

    judged = [{"found": True, "promise": True}, {"found": True, "promise": None}, {"found": False}]
    everything = histories.table([row | more for row, more in zip(rows, judged, strict=True)])[1]
    assert everything.split() == ["all", "3", "2", "1", "0", "1.000"]
