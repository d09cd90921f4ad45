"""Asking and telling a library's optimizer, which wants to call the function itself."""

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

Question = Callable[[Any], Any]


class _Abandoned(BaseException):
    """Unwinds a routine that nobody will answer any more."""


def _run(routine: Callable[[Question], None], questions: SimpleQueue, answers: SimpleQueue) -> None:
    def ask(question: Any) -> Any:
        questions.put(question)
        if (answer := answers.get()) is None:
            raise _Abandoned
        return answer

    try:
        routine(ask)
    except _Abandoned:
        return
    except Exception as error:
        questions.put(error)
    else:
        questions.put(None)


class Inverted:
    """Runs `routine(ask)` on a thread that takes turns with this one. It ends when this object is dropped.

    The routine may also `ask` a function, which is then called on this thread: users' code expects that.

    Attributes:
        question: What the routine is waiting to have answered, or None once it has returned.
    """

    def __init__(self, routine: Callable[[Question], None]) -> None:
        self._questions: SimpleQueue = SimpleQueue()
        self._answers: SimpleQueue = SimpleQueue()
        weakref.finalize(self, self._answers.put, None)
        arguments = routine, self._questions, self._answers
        threading.Thread(target=_run, args=arguments, name="antgpu", daemon=True).start()
        self.question = self._next_question()

    def _next_question(self) -> Any:
        while callable(question := self._questions.get()):
            self._answers.put(question())
        if isinstance(question, Exception):
            raise question
        return question

    def answer(self, answer: Any) -> None:
        self._answers.put(answer)
        self.question = self._next_question()
