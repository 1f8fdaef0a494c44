"""One reply from a server, in as many requests as it takes to find a wording that works."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from workbench.errors import Rejected
from workbench.models import calls, reading, scope
from workbench.models.calls import Completion, Sampling, Text
from workbench.models.hosted import cuts, shapes
from workbench.models.hosted.blame import Blame
from workbench.models.hosted.connection import Connection
from workbench.models.hosted.dialect import Dialect
from workbench.models.hosted.endpoint import Endpoint
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.replies import MALFORMED, ChatReader

LLAMA_SERVER = re.compile(r"b\d+-\w+")
"""The fingerprint on each of its replies."""


@dataclass
class Tally:
    """What the requests behind one reply used, and what the user should know of them."""

    paid: list[Usage | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0


class Chat:
    """`room` is what a model that reasons gets beyond `max_tokens`. `knows_context` if the user gave that."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        connection: Connection,
        dialect: Dialect,
        room: int,
        knows_context: bool,
    ) -> None:
        self._name, self._endpoint, self._connection, self._dialect = name, endpoint, connection, dialect
        self._room, self._knows_context = room, knows_context
        self._blame = Blame(self._control)
        self.held: cuts.Loaded | None = None

    def reply(self, prompt: Text, sampling: Sampling, room: int) -> tuple[ChatReader, Tally]:
        """A reply that does not fit its schema gets one repair."""
        if self._dialect.switch.think is not None:
            self._dialect.switch.settle(self._owner)
        tally = Tally()
        reader = self._whole(prompt, sampling, room, tally)
        if sampling.tools and LLAMA_SERVER.fullmatch(reader.fingerprint) and self._drops_tools:
            raise self._dialect.no_tools("its chat template leaves them out")
        if sampling.schema is not None and (made := _judged(reader, sampling)).misfit:
            again = shapes.repair(self._dialect.messages(prompt), made, sampling.schema)
            try:
                reader = self._whole(again, sampling, room, tally)
                tally.notes.append(shapes.REPAIRED)
            except Rejected as error:
                tally.notes.append(f"The reply could not be repaired. {error}")
        return reader, tally

    def explained(self, fault: Fault) -> Exception:
        return self._blame.placed(fault).explained(self._name, self._endpoint)

    def answered(self) -> None:
        self._blame.answered()

    def _whole(self, prompt: Text, sampling: Sampling, room: int, tally: Tally) -> ChatReader:
        reader = self._dialect.in_turn(lambda: self._attempt(prompt, sampling, room, tally))
        tally.notes += self._check_whole(reader)
        tally.seconds += reader.seconds
        return reader

    def _attempt(self, prompt: Text, sampling: Sampling, room: int, tally: Tally) -> ChatReader | None:
        """One reply, or None if the request must be worded anew."""
        on_text, dialect = scope.current().on_text, self._dialect
        request = dialect.request(prompt, sampling, room, stream=on_text is not None)
        shown_to = on_text if sampling.schema is None else None  # a repair could not take back what was shown
        reader = ChatReader(request, sampling.stop, self._endpoint, shown_to, dialect.begins_in_thought)
        try:
            self._send(reader)
        except Fault as fault:
            if fault.kind == "filtered":
                reader.finish, reader.usage = f"content_filter, {fault.cause}", Usage()
            elif (less := dialect.less_room(fault, request)) is not None:
                return self._attempt(prompt, sampling, less, tally)
            elif dialect.learn(fault, request):
                return None
            else:
                raise self.explained(fault) from None
        self.answered()
        tally.paid.append(reader.usage)
        if self._must_redo_thought(reader) if reader.reasoned else self._must_redo_blank(reader, sampling):
            return None
        held = sampling.schema is not None and "response_format" in request.body
        if held and shapes.is_unheld(_judged(reader, sampling)):
            dialect.instruct(request, "ignores")
            return None
        return reader

    def _must_redo_thought(self, reader: ChatReader) -> bool:
        """A model that is seen to think is first told not to. If it goes on, it gets room."""
        dialect, request = self._dialect, reader.request
        dialect.switch.settle(self._owner, reader.fingerprint == cuts.OLLAMA)
        if dialect.lacks_switch(request) and not reader.shown:
            return True
        dialect.begins_in_thought |= reader.began_in_thought
        if request.roomy:
            return False
        dialect.reasons, made = True, reader.completion()
        return not reader.shown and (made.finish_reason == "length" or not (made.text or made.tool_calls))

    def _must_redo_blank(self, reader: ChatReader, sampling: Sampling) -> bool:
        """A template may open a thought in which the model says nothing, so that none is seen."""
        is_ollama = reader.fingerprint == cuts.OLLAMA
        if reader.content or sampling.stop or not (is_ollama or LLAMA_SERVER.fullmatch(reader.fingerprint)):
            return False
        if (made := reader.completion()).finish_reason != "stop" or made.tool_calls:
            return False
        self._dialect.switch.settle(self._owner, is_ollama)
        return self._dialect.lacks_switch(reader.request)

    def _owner(self) -> str | None:
        """The kind of server, as its list of models gives it away. None if it cannot say just now."""
        if self._endpoint.is_openai:
            return "openai"
        try:
            return str(self._connection.get("/models")["data"][0]["owned_by"])
        except Fault as fault:
            return None if fault.kind in ("unreachable", "transient") else ""
        except MALFORMED:
            return ""

    @cached_property
    def _drops_tools(self) -> bool:
        """llama-server answers as if no tool was offered, and says why only when it is asked."""
        try:
            return self._connection.get("/props")["chat_template_caps"]["supports_tools"] is False
        except (Fault, *MALFORMED):
            return False

    def _check_whole(self, reader: ChatReader) -> tuple[str, ...]:
        """Raise if the server cut the prompt, and give a note if it may have."""
        is_ollama, used, body = reader.fingerprint == cuts.OLLAMA, reader.usage, reader.request.body
        if is_ollama:
            self.held = cuts.loaded(self._connection, self._name) or self.held
        if used is None:
            return ()
        if not (self.held and self.held.context):
            lenient = self._knows_context and not is_ollama
            return cuts.check_count(body["messages"], used.prompt, lenient, self._endpoint.address)
        try:
            cuts.check_ollama(self._connection, self.held.context, body, used)
        except Fault as fault:
            raise fault.explained(self._name, self._endpoint) from None
        return ()

    def _send(self, reader: ChatReader) -> None:
        request = reader.request
        # A server may put a schema, or whatever extra= holds, into the prompt.
        more = self._dialect.extra | {
            name: request.body[name] for name in request.body.keys() & {"response_format"}
        }
        size = calls.most_tokens(request.body["messages"], request.tools) + len(json.dumps(more))
        reader.seconds = self._connection.send(
            "/chat/completions", request.body, Usage(size, request.cap), reader
        )

    def _control(self) -> None:
        """A request with nothing in it to object to."""
        request = self._dialect.request("Hello", Sampling(16), self._room, stream=False)
        self._send(ChatReader(request, (), self._endpoint))


def _judged(reader: ChatReader, sampling: Sampling) -> Completion:
    return reading.held_to(sampling.schema or {}, reader.completion())
