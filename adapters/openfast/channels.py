"""Have a deck record the channels that the outputs need."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shoalmap.adapters.openfast.deck import Deck
from shoalmap.adapters.openfast.input_file import spelled
from shoalmap.adapters.openfast.options import Output
from shoalmap.study.errors import StudyError, suggest

ROTOR_SPEED = "RotSpeed"
_BINARY = 2
_MOST_NODES = 9
# OpenFAST puts the blade, and for nodal outputs the node, before the name that a file lists.
_BLADE_AND_NODE = re.compile(r"^[a-z]?b\d_?(?:n\d{3}_?)?")


@dataclass(frozen=True)
class Tips:
    """How a run records the gap between the tower and the tip of each blade."""

    channels: Sequence[str] = ()
    """Empty if it cannot."""
    took_last_node: bool = False
    """AeroDyn reports on nine nodes at most. If the deck uses them all, the last is moved to the tip."""

    def displaces(self, channel: str) -> bool:
        return self.took_last_node and bool(re.match(rf"b\dn{_MOST_NODES}\D", channel, re.IGNORECASE))


def record_outputs(deck: Deck, outputs: Mapping[str, Output]) -> Tips:
    """Have `deck` write all that `outputs` need, or refuse one that it cannot give."""
    deck.main.set("OutFileFmt", _BINARY)
    deck.structure.add_channel(ROTOR_SPEED)
    tips = _record_tips(deck, needed=any(output.channel is None for output in outputs.values()))
    for name, output in outputs.items():
        key = f"simulator.options.outputs.{name}"
        if output.channel is None and not tips.channels:
            raise StudyError(f"{key}: only AeroDyn with tower influence gives the clearance. Set TwrPotent to 1.")
        if output.channel and tips.displaces(output.channel):
            raise StudyError(f"{key}: the clearance needs the last of the nine BlOutNd. Use another for this one.")
        if output.channel:
            _record(deck, output.channel, key)
    return tips


def _record(deck: Deck, channel: str, key: str) -> None:
    """Add `channel` to the list of the module that offers it, unless the deck has it already."""
    listed = {name.lower() for file in deck.files for name in file.channels}
    if channel.lower() in listed or _BLADE_AND_NODE.sub("", channel.lower()) in listed:
        return
    from openfast_io.FAST_vars_out import FstOutput

    offered = {
        f"B{blade}{name}" if file.module == "BeamDyn" else name: (file.module, name)
        for file in deck.files
        for name in FstOutput.get(file.module, ())
        for blade in (1, 2, 3)
    }
    if known := next((name for name in offered if name.lower() == channel.lower()), None):
        module, name = offered[known]
        for file in deck.files:
            if file.module == module:
                file.add_channel(name)
        return
    mend = suggest(channel, offered)
    mend = mend if mend.startswith("Did") else "If it does exist, add it to its module's OutList."
    raise StudyError(f"{key}: '{channel}' is not a channel of any module that is switched on. {mend}")


def _record_tips(deck: Deck, needed: bool) -> Tips:
    """Record the clearance if the deck can. Unless it is `needed`, no node is taken for it."""
    aero = deck.module("AeroDyn")
    if aero is None or not (aero.number("TwrPotent") or aero.word("TwrShadow").lower() not in ("0", "false")):
        return Tips()
    tip = deck.named_by(aero, "ADBlFile").number("NumBlNds")
    count = int(aero.number("NBlOuts"))
    nodes = aero.numbers("BlOutNd")[:count] if count else []
    is_full = tip not in nodes and count == _MOST_NODES
    if is_full and not needed:
        return Tips()
    if tip not in nodes:
        nodes = [*nodes[: _MOST_NODES - 1], tip]
        # This extends what the study may have set, so the check for a clash does not apply.
        aero.require("BlOutNd")[0].value = spelled(nodes)
        aero.require("NBlOuts")[0].value = spelled(len(nodes))
    channels = [f"B{blade + 1}N{nodes.index(tip) + 1}Clrnc" for blade in range(int(deck.structure.number("NumBl")))]
    for channel in channels:
        aero.add_channel(channel)
    return Tips(channels, is_full)
