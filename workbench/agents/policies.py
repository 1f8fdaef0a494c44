"""How a model comes to its next thought and action: by writing them, or by scoring the valid actions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from workbench.agents.actions import parse_action, parse_reply, without_open_input
from workbench.agents.episode import FINISH, THINK, Episode, is_thought
from workbench.agents.transcript import Transcript
from workbench.errors import PromptTooLong
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.prompts import Request, fitted

STOPS = ("\nObservation", "\nThought")
ACTION = "\nAction"
LAST_THOUGHT = 'I must now answer "{question}"'


class Outgrown(PromptTooLong):
    """The steps so far leave no room for another."""


@dataclass(frozen=True)
class Writing:
    """The model writes each step, after a prompt that holds the episode so far."""

    model: Model
    script: Transcript
    max_tokens: int

    def think(self, episode: Episode) -> tuple[str, str | None]:
        """The next thought, and the action if the same reply goes on to one.

        A sparse thought is an action, so only an agent with dense thoughts is asked.
        """
        if self.script.thoughts != "dense":
            return "", None
        thought, action = parse_reply(self._write(episode, self._begun(episode)))
        return thought, str(action) if action else None

    def act(self, episode: Episode, thought: str) -> str:
        """The words that should hold the action that follows `thought`."""
        begun = self._begun(episode, thought)
        said = self._write(episode, begun, ACTION)
        # A verb alone was stopped at the "Action Input:" that holds its argument.
        return self._write(episode, begun) if said.strip("`* \n").lower() in episode.task.verbs else said

    def conclude(self, episode: Episode) -> tuple[str, str]:
        """A last thought, which is written for the model, and the `finish` that it then has to complete."""
        thought = LAST_THOUGHT.format(question=episode.question) if self.script.thoughts == "dense" else ""
        return thought, self._finish(episode, self._begun(episode, thought))

    def _finish(self, episode: Episode, begun: str) -> str:
        said = self._write(episode, f"{begun} {FINISH}[", ACTION)
        again = parse_action(said)  # a server that cannot go on with a reply may write the action afresh
        return str(again) if again and again.verb == FINISH else f"{FINISH}[{said}"

    def request(self, episode: Episode, begun: str) -> Request:
        """The prompt, with the reply `begun`. Demonstrations give way to the episode's own steps."""
        return fitted(
            self.model,
            lambda demos: replace(self.script, demos=demos).render(episode.steps, begun),
            self.script.demos,
            self.max_tokens,
        )

    def _begun(self, episode: Episode, thought: str | None = None) -> str:
        return self.script.begun(len(episode.steps) + 1, thought)

    @contextmanager
    def _asking(self, episode: Episode, begun: str) -> Iterator[Text]:
        try:
            yield self.request(episode, begun).text
        except PromptTooLong as error:
            if episode.steps:
                raise Outgrown(str(error)) from error
            raise

    def _write(self, episode: Episode, begun: str, *stop: str) -> str:
        stop = (*STOPS, *stop, *self.script.prompt.stops("chat"))
        with self._asking(episode, begun) as text:
            [reply] = self.model.generate(text, self.max_tokens, stop=stop)
        if reply.finish_reason == "length":
            return without_open_input(reply.text)
        return "" if reply.finish_reason == "refusal" else reply.text


class Choosing(Writing):
    """The model takes the likeliest of the valid actions. It writes only thoughts and free arguments."""

    def think(self, episode: Episode) -> tuple[str, str | None]:
        if self.script.thoughts != "dense":
            return "", None
        thought, _ = parse_reply(self._write(episode, self._begun(episode), ACTION))
        return thought, None

    def act(self, episode: Episode, thought: str) -> str:
        return self._likeliest(episode, self._begun(episode, thought), self._options(episode))

    def _finish(self, episode: Episode, begun: str) -> str:
        endings = [option for option in self._options(episode) if option.startswith(f"{FINISH}[")]
        return self._likeliest(episode, begun, endings) if endings[1:] else super()._finish(episode, begun)

    def _likeliest(self, episode: Episode, begun: str, options: list[str]) -> str:
        with self._asking(episode, begun) as text:
            scores = self.model.score(text, [f" {option}" for option in options])
        best, _ = max(zip(options, scores, strict=True), key=lambda pair: pair[1].logprob)
        return best + self._write(episode, f"{begun} {best}", ACTION) if best.endswith("[") else best

    def _options(self, episode: Episode) -> list[str]:
        options = episode.world.options() or [f"{form.partition('[')[0]}[" for form in episode.task.actions]
        # "think[" has the probability of all thoughts together, and would otherwise win for ever.
        just_thought = any(map(is_thought, episode.steps[-1:]))
        return [*options, f"{THINK}["] if self.script.thoughts == "sparse" and not just_thought else options
