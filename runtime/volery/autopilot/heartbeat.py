"""Who is who on an autopilot's wire, and what its heartbeat says."""

from volery.autopilot.codec import Codec, Message, mavlink

AUTOPILOT, COMPANION = mavlink.MAV_COMP_ID_AUTOPILOT1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER


def beat(codec: Codec) -> None:
    """Queue the companion's own heartbeat."""
    kind, state = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_STATE_ACTIVE
    codec.send.heartbeat_send(kind, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, state)


def is_from_autopilot(message: Message, system: int) -> bool:
    """A radio, a gimbal or another drone may share the wire."""
    return (message.get_srcSystem(), message.get_srcComponent()) == (system, AUTOPILOT)


def says_armed(heartbeat: Message) -> bool:
    return bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
