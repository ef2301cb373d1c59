"""Have a deck record the channels that the outputs need."""

import re

from shoalmap.adapters.openfast.deck import Deck
from shoalmap.study.errors import StudyError, suggest

_MOST_NODES = 9
# OpenFAST puts the blade, and for nodal outputs the node, before the name that a file lists.
_BLADE_AND_NODE = re.compile(r"^[a-z]?b\d_?(?:n\d{3}_?)?")


def record(deck: Deck, channel: str) -> None:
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
    raise StudyError(f"'{channel}' is not a channel of any module that is switched on. {mend}")


def record_clearance(deck: Deck) -> list[str]:
    """Record the gap between the tower and each blade's tip, and name the channels. None if the deck cannot."""
    aero = deck.module("AeroDyn")
    if aero is None or not (aero.number("TwrPotent") or aero.word("TwrShadow").lower() not in ("0", "false")):
        return []
    tip = deck.named_by(aero, "ADBlFile").number("NumBlNds")
    nodes = aero.numbers("BlOutNd")[: int(aero.number("NBlOuts"))]
    if tip not in nodes:
        if len(nodes) == _MOST_NODES:
            return []
        nodes.append(tip)
        # The study's own nodes keep their places, so its entries are extended, not overruled.
        for name, value in (("BlOutNd", " ".join(f"{node:g}" for node in nodes)), ("NBlOuts", str(len(nodes)))):
            aero.require(name)[0].value = value
    channels = [f"B{blade + 1}N{nodes.index(tip) + 1}Clrnc" for blade in range(int(deck.structure.number("NumBl")))]
    for channel in channels:
        aero.add_channel(channel)
    return channels
