"""The peer in the speed benchmark: what a user would assemble from libraries for four of the stages.

FilterPy's IMM (3 models, 9 states), scikit-learn's DBSCAN, both networks in eager PyTorch, and OSQP.
It is handed its neighbours ready decoded, and has no map, game or packet to write.
"""

import numpy as np
import osqp
import torch
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy import sparse
from sklearn.cluster import DBSCAN

from volery.route.observation import OBSERVATION_SIZE
from volery.samples import Gps, Odometry, Sample
from volery_trainer.actor.networks import GLIMPSE_SIZE, Actor, ports_of
from volery_trainer.route.networks import RouteAgent


def _filter(step_s: float, noise: float) -> KalmanFilter:
    model = KalmanFilter(dim_x=9, dim_z=6)
    model.F = np.kron([[1, step_s, step_s**2 / 2], [0, 1, step_s], [0, 0, 1]], np.eye(3))
    model.H, model.Q, model.R = np.eye(6, 9), noise * np.eye(9), 0.04 * np.eye(6)
    return model


class LibraryStack:
    def __init__(self, step_s: float, peers: np.ndarray, obstacles: np.ndarray, hidden: int) -> None:
        torch.set_num_threads(1)
        filters = [_filter(step_s, noise) for noise in (1e-3, 1e-2, 1e-1)]
        self._imm = IMMEstimator(filters, np.full(3, 1 / 3), 0.94 * np.eye(3) + 0.02)
        self._peers, self._things = peers, np.vstack([peers, obstacles])
        self._dbscan, self._agent = DBSCAN(eps=20, min_samples=3), RouteAgent(hidden).eval()
        self._observation, self._state = (np.zeros((1, OBSERVATION_SIZE), np.float32), torch.zeros(2, 1, hidden))
        self._actor, self._glimpse = Actor().eval(), ports_of(torch.zeros(1, GLIMPSE_SIZE))
        rows, self._qp = len(self._things), osqp.OSQP()
        self._qp.setup(
            sparse.eye(3, format="csc"),
            np.zeros(3),
            sparse.csc_matrix(np.ones((rows, 3))),
            np.full(rows, -np.inf),
            np.ones(rows),
            verbose=False,
        )

    def step(self, now_s: float, samples: list[Sample], packets: list[bytes]) -> np.ndarray:
        """One predict and one update a cycle, on the newest fix."""
        for sample in samples:
            if isinstance(sample, Odometry | Gps):
                self._fix = np.asarray(sample.position), np.asarray(sample.velocity)
        position, velocity = self._fix
        self._imm.predict()
        self._imm.update(np.concatenate([position, velocity]))
        self._observation[0, : len(self._peers)] = self._dbscan.fit_predict(self._peers - position)
        with torch.inference_mode():
            values, *self._state = self._agent(torch.from_numpy(self._observation), *self._state)
            action, _ = self._actor(*self._glimpse)
        offsets = self._things - position
        distances = np.linalg.norm(offsets, axis=1)
        normals = offsets / distances[:, None]
        self._qp.update(
            q=-velocity - values.numpy()[0, :3] - action.numpy()[0, :3],
            u=np.maximum(distances - 5, 0),
            Ax=normals.T.ravel(),
        )
        return self._qp.solve(raise_error=False).x
