"""Getting a target's answer to a case: one turn, a whole conversation, or a batch of questions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from digline.calls import SLOT, Ledger, Slot, TargetRole, is_role
from digline.core import Case, Response
from digline.core.present import input_text, opening
from digline.core.values import Actor, Message, NotRun, blind, failure_reason
from digline.run.driving.conversation import Conversation, without_history
from digline.run.driving.own_functions import OwnFunctions
from digline.run.driving.reordered import Reordered
from digline.run.planning.plan import Plan
from digline.run.planning.recorded import recorded


class NoAnswer(Exception):
    """There is no answer, for a reason that is not the target's fault and is given in full."""


def why_unanswered(error: Exception) -> str:
    return str(error) if isinstance(error, NoAnswer) else failure_reason(error, "The target failed: ")


class Answering:
    """Asks one run's target. Every case given here has its pictures loaded."""

    def __init__(self, plan: Plan, ledger: Ledger, functions: OwnFunctions) -> None:
        self._plan = plan
        self._ledger = ledger
        self._functions = functions

    async def answer(self, cases: Sequence[Case], sample: int, step: str = "") -> Sequence[Response | Exception]:
        """Each case's response, or why it has none. Several cases are a batch."""
        try:
            if len(cases) == 1:
                return [await self._answer_one(cases[0], sample, step)]
            SLOT.set(Slot(self._ledger, cases[0].id, "target", step, (sample,)))
            role = _role_for(self._plan.target, cases[0])
            assert role is not None
            return await role._answer_batch([blind(case) for case in cases])
        except Exception as error:
            return [error] * len(cases)

    async def shuffled(self, cases: Sequence[Case]) -> dict[str, Response]:
        """By their ids, the answers with the options in another order, if the plan asks for them. A batch stays one."""
        if self._plan.answers is not None:
            return {case.id: stored for case in cases if (stored := self._plan.answers[case.id].shuffled)}
        others = [
            Reordered(case) for case in cases if self._plan.options.shuffle_options and self._shows_an_order(case)
        ]
        answers = await self.answer([other.case for other in others], 0, "shuffled") if others else ()
        found = {}
        for other, answer in zip(others, answers, strict=True):
            if isinstance(answer, Response):
                found[other.case.id] = other.in_own_keys(answer)
            else:
                # A warning reaches logs, and the error's text may quote the case.
                self._ledger.warn(f"A shuffled question could not be asked ({type(answer).__name__}).")
        return found

    def _shows_an_order(self, case: Case) -> bool:
        """Whether the target would see a difference, with the options in another order."""
        if case.decision is None or case.decision.type in ("yes_no", "levels"):
            return False
        role = _role_for(self._plan.target, case)
        if case.prompt is not None and not (role and role._lists_options):
            self._ledger.warn("Questions asked as text by their own prompt show no options, and were not shuffled.")
            return False
        return True

    async def _answer_one(self, case: Case, sample: int, step: str) -> Response:
        plan = self._plan
        if plan.answers is not None:
            stored = plan.answers.get(case.id)
            if stored is None or sample >= len(stored.responses) or (response := stored.responses[sample]) is None:
                raise NoAnswer("The stored run has no answer to this case. Run the suite again.")
            return response
        if plan.target is recorded:
            return recorded(case)
        slot = Slot(self._ledger, case.id, "target", step, (sample,), revision=plan.actor.revision)
        if case.follow_ups or plan.is_simulated(case):
            return await self._converse(slot, case)
        seen = blind(case)
        messages = _opening(plan.target, seen)
        try:
            response = await self._turn(slot, plan.target, plan.actor, seen, messages)
        except Exception as error:
            return _broken_off(Conversation(messages, input_text(seen)), error)
        if not response.tool_calls or response.transcript is not None:
            return without_history(response, messages)
        conversation = Conversation(messages, input_text(seen))
        conversation.add_answer(response)
        return replace(conversation.response(), input=response.input)

    async def _converse(self, slot: Slot, case: Case) -> Response:
        """The case's own messages are played first, and then the simulated user's."""
        plan, seen = self._plan, blind(case)
        is_simulated, user_slot = plan.is_simulated(case), Slot(self._ledger, case.id, "user", slot.step, slot.draw)
        role = _role_for(plan.target, seen)
        most_turns = getattr(role or plan.target, "max_turns", None)
        if most_turns is not None and len(seen.follow_ups) >= most_turns:
            self._ledger.warn(f"{plan.actor.name} has max_turns = {most_turns}, so later follow-ups were dropped.")
            seen = replace(seen, follow_ups=seen.follow_ups[: most_turns - 1])
        said: list[Any] = []  # The simulated user's messages.
        if is_simulated and plan.user_speaks_first(case):
            said.append(await self._user_says(user_slot, case, case.messages, 0))
            if not said[0].text:
                raise NoAnswer("The simulated user ended the conversation before it began. Check its model and goal.")
            seen = replace(seen, messages=[*seen.messages, {"role": "user", "content": said[0].text}])
        conversation = Conversation(_opening(plan.target, seen), input_text(seen))
        opened = len(conversation.sent)
        # The user knows its own first words, and not the prompt and documents that the target was given with them.
        own_opening = opening(replace(seen, documents=(), images=()))
        try:
            response = await self._turn(slot, plan.target, plan.actor, seen, conversation.sent)
            conversation.add_answer(response)
            for text in seen.follow_ups:
                await self._next_turn(slot, seen, conversation, text)
            if not is_simulated:
                return conversation.response() if seen.follow_ups else response
            limit = min(plan.suite.user.max_turns, most_turns or plan.suite.user.max_turns)
            while len(conversation.turns) < limit and not (said and said[-1].is_last):
                heard = [*own_opening, *conversation.sent[opened:]]
                said.append(await self._user_says(user_slot, case, heard, len(conversation.turns)))
                if said[-1].text:
                    await self._next_turn(slot, seen, conversation, said[-1].text)
            _check_that_the_user_played(said, user_slot)
        except Exception as error:
            return _broken_off(conversation, error)
        return conversation.response(ended_by="user" if said and said[-1].is_last else "max_turns")

    async def _next_turn(self, slot: Slot, case: Case, conversation: Conversation, text: str) -> None:
        conversation.add_question(text)
        conversation.add_answer(await self._turn(slot, self._plan.target, self._plan.actor, case, conversation.sent))

    async def _user_says(self, slot: Slot, case: Case, messages: Sequence[Message], turn: int) -> Any:
        """The simulated user's next message, with its `text`, and whether it `is_last` or `is_refusal`."""
        user, actor = self._plan.suite.user, self._plan.user_actor
        assert actor is not None
        slot.revision = actor.revision
        question, earlier = user._question(case, messages, turn), len(slot.used)
        try:
            response = await self._turn(slot, user.target, actor, question, _opening(user.target, question))
            return user._read(response)
        except NotRun:
            raise
        except Exception as error:
            slot.void(*slot.used[earlier:])
            raise NoAnswer(failure_reason(error, "The simulated user failed: ")) from None

    async def _turn(self, slot: Slot, target: Any, actor: Actor, case: Case, messages: Sequence[Message]) -> Response:
        SLOT.set(slot)
        if (role := _role_for(target, case)) is not None:
            return await role._answer(replace(case, messages=messages))
        # The pictures are in the messages. A function may also want their paths.
        paths = self._plan.picture_paths(case) if case.images else ()
        return await self._functions.answer(slot, target, actor, replace(case, messages=messages, images=paths))


def _broken_off(conversation: Conversation, error: Exception) -> Response:
    """What was said and done before `error`, which is raised again if that is nothing."""
    last = getattr(error, "answered_so_far", None)
    if isinstance(error, NotRun) or not (last or conversation.turns):
        raise error
    return conversation.broken_off(why_unanswered(error), last)


def _check_that_the_user_played(said: Sequence[Any], slot: Slot) -> None:
    spoken = [message for message in said if message.text]
    if spoken and all(message.is_refusal for message in spoken):
        slot.void(*slot.used)
        raise NoAnswer("The simulated user only refused to play its part. Reword the goal, or use another model.")


def _role_for(target: Any, case: Case) -> TargetRole | None:
    return target._for(case) if is_role(target, TargetRole) else None


def _opening(target: Any, case: Case) -> Sequence[Message]:
    role = _role_for(target, case)
    return opening(case) if role is None else role._opening(case)
