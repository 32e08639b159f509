"""The built-in update rules. Each is written once, and serves every network."""

from benchctl.online.methods import admm, dual_averaging, gradient

METHODS: dict[str, type] = {
    "dom": admm.Dom,
    "dom-async": admm.AsyncDom,
    "daol": gradient.Daol,
    "dogd": dual_averaging.Dogd,
    "dogd-rda": dual_averaging.RegularisedDogd,
    "dogd-epoch": gradient.EpochDogd,
    "gt": gradient.GradientTracking,
    "atc": gradient.AdaptThenCombine,
    "central": gradient.Central,
    "local": gradient.Local,
}
