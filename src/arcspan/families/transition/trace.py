"""The steps of a transition-based parse: the stack, the queue and the action that follows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from arcspan.drawing.cells import fit, neutralise, pad, width

_SHOWN = 6  # words of the stack and of the queue
_WORD_CELLS = 20

Action = tuple[str, str, str | None] | None  # side, label, the label lifted from; None for SHIFT


def _steps(
    words: Sequence[str], actions: Sequence[Action], ending: str
) -> Iterator[tuple[str, str, str]]:
    stack: list[str] = []
    following = 0
    for step in range(len(actions) + 1):
        stacked = ["…"] * (len(stack) > _SHOWN) + stack[-_SHOWN:]
        queued = [*words[following : following + _SHOWN], *"…" * (len(words) > following + _SHOWN)]
        if step == len(actions):
            name = f"done: {stack[0]} {ending}"
        elif (action := actions[step]) is None:
            name = "shift"
            stack.append(words[following])
            following += 1
        else:
            side, label, lifted_from = action
            arc = f" {'←' if side == 'left' else '→'} ".join(stack[-2:])
            name = f"{side}-arc {neutralise(label)}: {arc}"
            name += f" (lifted from a {neutralise(lifted_from)})" if lifted_from else ""
            del stack[-2 if side == "left" else -1]
        yield " ".join(stacked), " ".join(queued), name


def draw_trace(forms: Sequence[str], pieces: Sequence[Sequence[Action]]) -> str:
    """A table with one row a step. `pieces` holds the `2n - 1` actions of each piece."""
    words, start = [fit(form, _WORD_CELLS) for form in forms], 0
    rows = [("Stack", "Queue", "Action")]
    for actions in pieces:
        end = start + (len(actions) + 1) // 2
        ending = "joins the first piece as dep" if start else "is the root"
        rows += _steps(words[start:end], actions, ending)
        start = end
    stacks, queues, _ = (max(map(width, column)) for column in zip(*rows, strict=True))
    return "".join(
        f"{pad(stack, stacks)}  {pad(queue, queues)}  {name}\n" for stack, queue, name in rows
    )
