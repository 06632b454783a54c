"""What to do about a conversation, given what happened and the time. No I/O and no clock.

Each function changes the `Conversation` that it is handed, and leaves anything else that should follow
on the `Moment`. The caller ends every edit with `clock.tick`, which does what the time requires and sets
`Conversation.next_at`, and calls it again then.
"""
