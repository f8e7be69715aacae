"""How PX4 and ArduCopter differ, as far as it is data."""

from typing import Literal, NamedTuple

Name = Literal["px4", "ardupilot"]


class Firmware(NamedTuple):
    title: str
    number: int  # in a heartbeat
    modes: dict[int, str]
    obeying_mode: int  # in which it flies setpoints
    landing_mode: int
    estimator_message: str
    imu_message: str
    takes_off_itself: bool  # or else it climbs on setpoints, which must flow before it will obey
    packs_integers: bool  # an integer parameter's raw bytes lie in the float

    def mode_parameters(self, mode: int) -> tuple[int, int, int]:
        """Of MAV_CMD_DO_SET_MODE."""
        return (1, mode, 0) if self.takes_off_itself else (1, mode >> 16 & 0xFF, mode >> 24)

    def mode_name(self, mode: int | None) -> str:
        return "unknown" if mode is None else self.modes.get(mode, f"mode {mode}")


def _px4(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


PX4 = Firmware(
    title="PX4",
    number=12,
    modes={
        **{_px4(main): name for main, name in enumerate(("manual", "altitude", "position"), 1)},
        **{_px4(4, sub): name for sub, name in enumerate(("takeoff", "hold", "mission", "return", "land"), 2)},
        **{_px4(main): name for main, name in enumerate(("acro", "offboard", "stabilized"), 5)},
    },
    obeying_mode=_px4(6),
    landing_mode=_px4(4, 6),
    estimator_message="ESTIMATOR_STATUS",
    imu_message="HIGHRES_IMU",
    takes_off_itself=False,
    packs_integers=True,
)
ARDUCOPTER = Firmware(
    title="ArduCopter",
    number=3,
    modes={0: "stabilize", 2: "alt hold", 3: "auto", 4: "guided", 5: "loiter", 6: "return", 9: "land", 17: "brake"},
    obeying_mode=4,
    landing_mode=9,
    estimator_message="EKF_STATUS_REPORT",
    imu_message="SCALED_IMU",
    takes_off_itself=True,
    packs_integers=False,
)
FIRMWARES: dict[Name, Firmware] = {"px4": PX4, "ardupilot": ARDUCOPTER}
