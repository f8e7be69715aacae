"""Fits the intent models to simulated encounters: the SVM to most of them, and the HMM to the rest."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import confusion_matrix
from sklearn.svm import LinearSVC

from volery.numeric.records import Array, one
from volery.perception.intent import LANDMARKS, IntentModel
from volery.perception.tracks import MANOEUVRES
from volery_sim.encounters import encounters

_GAMMA, _COST = 0.06, 100.0
_KINDS = np.arange(len(MANOEUVRES))


def _rows_summing_to_one(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def fit_intent(seed: int, count: int) -> dict[str, Array]:
    """The arrays of an `IntentModel`."""
    played = encounters(seed, count, one(IntentModel))
    for_svm, for_hmm = played[: 3 * len(played) // 4], played[3 * len(played) // 4 :]
    features, labels = (
        np.concatenate([getattr(each, name)[::2] for each in for_svm]) for name in ("features", "labels")
    )
    scale = features.std(axis=0)
    centres = KMeans(LANDMARKS, n_init=1, random_state=seed).fit(features / scale).cluster_centers_
    kernel = Nystroem(gamma=_GAMMA, n_components=LANDMARKS, random_state=seed).fit(centres)
    svm = LinearSVC(C=_COST, dual=False).fit(kernel.transform(features / scale), labels)

    truths = [each.labels for each in for_hmm]
    answers = svm.predict(kernel.transform(np.concatenate([each.features for each in for_hmm]) / scale))
    steps = [np.concatenate([truth[part] for truth in truths]) for part in (slice(None, -1), slice(1, None))]
    emissions = _rows_summing_to_one(confusion_matrix(np.concatenate(truths), answers, labels=_KINDS) + 1.0)
    return {
        "landmarks": kernel.components_ * scale,
        "sharpness": _GAMMA / scale**2,
        "weights": kernel.normalization_.T @ svm.coef_.T,
        "offsets": svm.intercept_,
        "transitions": _rows_summing_to_one(confusion_matrix(*steps, labels=_KINDS) + 1.0),
        "emissions": emissions,
        "first_belief": np.full(len(_KINDS), 1 / len(_KINDS)),
    }
