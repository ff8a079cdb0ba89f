"""Makes the events of the attempt that is returned into the rest of the caller's stream."""

from guardrail_adapters.wire import Event, Format


def after_prose(wire: Format, shown: list[Event], events: list[Event]) -> list[Event]:
    """A later attempt's events, to follow the prose that the first one has shown."""
    streams = wire.streams
    said = "".join(map(streams.text_in, shown))
    texts = list(map(streams.text_in, events))
    is_repeated = "".join(texts).startswith(said)
    skipped = len(said) if is_repeated else 0
    line_ends = len(said) - len(said.rstrip("\n"))
    gap = "" if is_repeated else "\n" * (2 - line_ends)
    edited = []
    for event, text in zip(events, texts, strict=True):
        if text and (skipped or gap):
            event = streams.with_text(event, gap + text[skipped:])
            skipped, gap = max(skipped - len(text), 0), ""
        edited.append(event)
    return streams.spliced(shown, edited)
