"""A site made ready for flight: its distance field, its lattice, and searches for paths over them."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property, lru_cache

import numpy as np

from volery.map.astar import BLOCKED, FOUND, SEARCHING, Cell, PathFinder, block_voxels, path_length
from volery.map.field import SiteField, make_field, nearest_shape, slack
from volery.map.lattice import Lattice, block_below, make_lattice, nodes_near, places_of, sample_shapes
from volery.map.solids import name_of, site_shapes
from volery.map.straighten import straighten
from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.mission.site import Voxels
from volery.numeric.records import Array
from volery.numeric.vec_type import Vec

# The slack that a path is first asked to keep, in separations, and what it then settles for.
BERTHS = (0.4, 0.25, 0.1, 0.0)
_WORTH_A_SQUEEZE = 0.8  # a tighter path is taken if it is shorter than this share of the wider one
_TOUCHING_M = 1e-9


class Atlas:
    def __init__(self, mission: Mission) -> None:
        bounds = mission.site.bounds
        shapes = site_shapes(mission.site, mission.safety.clearance)
        self.site = make_field(shapes, np.array([bounds.min, bounds.max], float))
        self.berths_m = [share * mission.safety.separation for share in BERTHS]
        self._spacing_m = 0.5 * mission.safety.separation
        if mission.sensors.range:  # gaps that are found in flight get no lines of their own
            self._spacing_m = min(self._spacing_m, mission.safety.clearance)
        self._stops = np.vstack(itineraries(mission))
        self._rehearsed, self._original = False, self
        self._paths: dict[bytes, Array | None] = {}

    @cached_property
    def lattice(self) -> Lattice:
        return make_lattice(self.site, self._spacing_m, 1.01 * self.berths_m[0], self._stops)

    @cached_property
    def grids(self) -> list[Array]:
        """A* grids, one for each berth."""
        grids = [np.zeros(self.lattice.slack.shape, np.uint8) for _ in self.berths_m]
        self._block(grids, np.array([[0, 0, 0, *self.lattice.slack.shape]]))
        return grids

    def _block(self, grids: list[Array], windows: Array) -> None:
        for grid, berth_m in zip(grids, self.berths_m, strict=True):
            block_below(self.lattice, windows, berth_m, grid)

    def over(self, site: SiteField) -> "Atlas":
        """A copy for one drone, over a field that holds this one's shapes and will gain more."""
        own = copy(self)
        own.site, own._paths, own._original = site, dict(self._paths), self
        own.lattice = self.lattice._replace(slack=self.lattice.slack.copy())
        own.grids = [grid.copy() for grid in self.grids]
        return own

    def unlearn(self) -> None:
        """Go back to what the atlas that this was copied from knows."""
        original = self._original
        for own, known in zip(
            (self.lattice.slack, *self.grids), (original.lattice.slack, *original.grids), strict=True
        ):
            own[:] = known

    def learn(self, shapes: Array) -> None:
        """Let searches know of shapes that were added to the field, or have grown."""
        self._block(self.grids, sample_shapes(self.site, self.lattice, shapes, 1.01 * self.berths_m[0]))

    def rehearse(self) -> None:
        """Build now whatever a replan needs, so that no cycle has to wait for it."""
        if not self._rehearsed:
            self._rehearsed = True
            self._search(self._stops[0], self._stops[0])
            block_voxels(self.grids[0], np.empty((0, 3)))

    def name_of(self, index: int) -> str:
        return name_of(self.site.shapes[index])

    def violated_at(self, point: Array) -> str | None:
        index, _, _ = nearest_shape(self.site, Vec(*point), Vec(*point), -_TOUCHING_M)
        return self.name_of(index) if index >= 0 else None

    def slack_m(self, start: Array, end: Array) -> float:
        """The slack of a straight leg, up to the widest berth."""
        return slack(self.site, Vec(*start), Vec(*end), self.berths_m[0])

    def is_open(self, start: Array, goal: Array) -> bool:
        """Whether the straight line is as good as any path."""
        return self.slack_m(start, goal) >= min(self.slack_m(start, start), self.slack_m(goal, goal)) - _TOUCHING_M

    def find_path(self, start: Array, goal: Array) -> Array | None:
        """The corners of a path, or None. It runs to the end, so it is for before the flight."""
        key = start.tobytes() + goal.tobytes()
        if key not in self._paths:
            self._paths[key] = np.array([start, goal]) if self.is_open(start, goal) else self._search(start, goal)
        return self._paths[key]

    def _search(self, start: Array, goal: Array) -> Array | None:
        search = PathSearch(self, start, goal)
        while not search.advance(1 << 14):
            pass
        return search.path


class PathSearch:
    """A search at each berth in turn, widest first, that can be spread over many cycles."""

    def __init__(
        self,
        atlas: Atlas,
        start: Array,
        goal: Array,
        least_berth_m: float = 0.0,
        avoid: Iterable[tuple[Array, float]] = (),
    ) -> None:
        """`avoid` holds the centres and radii of balls to treat as obstacles."""
        self._atlas, self._start, self._goal = atlas, start, goal
        self._finder = PathFinder(atlas.lattice.slack.shape)
        self._levels = [level for level, berth in enumerate(atlas.berths_m) if berth >= least_berth_m or not level]
        self._avoided = [self._voxels_within(centre, radius) for centre, radius in avoid]
        self._running = False
        self.path: Array | None = None

    def _voxels_within(self, centre: Array, radius_m: float) -> Array:
        cells, places = nodes_near(self._atlas.lattice, centre, radius_m)
        return cells[np.linalg.norm(places - centre, axis=1) < radius_m]

    def _entry(self, grid: Array, point: Array) -> Cell | None:
        """The nearest free voxel that can be flown to straight from a point."""
        cells, places = nodes_near(self._atlas.lattice, point)
        free = grid[tuple(cells.T)] & BLOCKED == 0
        least = 0.5 * self._atlas.slack_m(point, point)
        for cell, place in zip(cells[free], places[free], strict=True):
            if self._atlas.slack_m(point, place) >= min(least, 2 * least, self._berth_m) - _TOUCHING_M:
                return tuple(cell.tolist())
        return None

    def _begin(self, level: int) -> bool:
        grid, self._berth_m = self._atlas.grids[level], self._atlas.berths_m[level]
        if self._avoided:
            grid = grid.copy()
            block_voxels(grid, np.vstack(self._avoided))
        first, last = self._entry(grid, self._start), self._entry(grid, self._goal)
        if first is None or last is None:
            return False
        self._finder.begin(grid, first, last)
        return True

    def _consider(self, cells: Array) -> None:
        points = np.vstack([self._start, places_of(self._atlas.lattice, cells), self._goal])
        if not self._avoided:  # a shortcut would run through what is being avoided
            points = straighten(self._atlas.site, points, self._atlas.berths_m[0])
        if self.path is None or path_length(points) < _WORTH_A_SQUEEZE * path_length(self.path):
            self.path = points
        # A path with no berth at all cannot be flown with any position error: it is the last resort.
        self._levels = [level for level in self._levels if self._atlas.berths_m[level] > 0]
        if _WORTH_A_SQUEEZE * path_length(self.path) <= np.linalg.norm(self._goal - self._start):
            self._levels = []

    def advance(self, expansions: int) -> bool:
        """Do a bounded piece of work. Return whether the search is over; `path` is then the answer."""
        if not self._running and self._levels:
            self._running = self._begin(self._levels.pop(0))
        elif self._running and (status := self._finder.advance(expansions)) != SEARCHING:
            self._running = False
            if status == FOUND and self._finder.cells is not None:
                self._consider(self._finder.cells)
        return not self._running and not self._levels


def atlas_of(mission: Mission) -> Atlas:
    """Pilots of one mission in one process share an atlas."""
    files = [obstacle.file for obstacle in mission.site.obstacles if isinstance(obstacle, Voxels)]
    return _cached_atlas(mission, tuple(file.stat().st_mtime_ns for file in files))


@lru_cache(maxsize=2)
def _cached_atlas(mission: Mission, file_times: tuple[int, ...]) -> Atlas:
    return Atlas(mission)
