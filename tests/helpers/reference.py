"""The metrics of `compare`, by NumPy in double."""

import numpy as np


def metrics_of(a, g):
    finite = np.isfinite(a) & np.isfinite(g)
    a, g = a[finite].astype(float), g[finite].astype(float)
    error = np.abs(a - g)
    relative = np.divide(error, np.abs(g), out=np.zeros_like(g), where=np.abs(g) > 2.0**-52)
    p, q = (np.maximum((x - x.min()) / np.ptp(x), 2.0**-23) for x in (a, g))
    p, q = p / p.sum(), q / q.sum()
    return {
        "cosine_similarity": a @ g / np.linalg.norm(a) / np.linalg.norm(g),
        "max_absolute_error": error.max(),
        "accumulated_relative_error": relative.sum(),
        "relative_euclidean_distance": np.linalg.norm(error) / np.linalg.norm(g),
        "kl_divergence": (p * np.log(p / q)).sum(),
        "mean_absolute_error": error.mean(),
        "root_mean_square_error": np.sqrt((error**2).mean()),
        "max_relative_error": relative.max(),
        "mean_relative_error": relative.mean(),
        "actual_mean": a.mean(),
        "actual_std": a.std(),
        "golden_mean": g.mean(),
        "golden_std": g.std(),
        "finite_count": finite.sum(),
    }
