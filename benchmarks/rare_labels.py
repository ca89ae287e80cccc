"""A rare class whose labels come 1,000 rows late: the area under the precision-recall curve.

driftline runs as a service on its defaults: rows are predicted with an id, and their labels are joined
later. Every model predicts `--step` rows at a time, knowing all labels but those of the 1,000 rows
before them. `shuttle_thinned` is Shuttle with all but a seeded sample of its positives left out.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from river import datasets
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.public_streams import add_choices, at_hand, from_river
from benchmarks.report import contest, say
from benchmarks.serving import serving
from benchmarks.streams import Stream, as_rows
from driftline.models.arrays import Array
from tests.service_process import Service

DELAY = 1000
WARM_UP = 2000
THINNED_SHARE = 0.002
POSITIVE = "1"
PEERS: dict[str, peers.Peer] = {
    "river's forest": peers.river_forest,
    "LightGBM": peers.lightgbm_refit,
    # With few positives, LightGBM's default leaves take unbounded steps. A penalty is the usual cure.
    "LightGBM, reg_lambda=1": partial(peers.lightgbm_refit, reg_lambda=1.0),
}


def thinned(stream: Stream, seed: int) -> Stream:
    positive = stream.frame["y"] == POSITIVE
    kept = round((~positive).sum() * THINNED_SHARE / (1 - THINNED_SHARE))
    dropped = stream.frame[positive].sample(positive.sum() - kept, random_state=seed).index
    return Stream(stream.name, stream.task, stream.frame.drop(dropped).reset_index(drop=True))


def streams(args: argparse.Namespace) -> Iterator[Stream]:
    sources = {
        "shuttle": datasets.Shuttle(),
        "shuttle_thinned": datasets.Shuttle(),
        "smtp": datasets.SMTP(),
        "credit_card": datasets.CreditCard(),
    }
    for name, dataset in sources.items():
        if name in (args.only or [name]) and at_hand(name, dataset, args.offline):
            stream = Stream(name, "classification", from_river(dataset, args.rows))
            yield thinned(stream, args.seed) if name.endswith("_thinned") else stream


def by_driftline(service: Service, stream: Stream, known: Array) -> Array:
    """The probability of the positive class that was served for each row."""
    rows, said, sent = as_rows(stream.frame), np.zeros(len(known)), 0
    labels = [{"id": at, "y": row["y"]} for at, row in enumerate(rows)]
    service.create(stream.name, "classification")
    for count in np.unique(known[known > 0]).tolist():
        # Rows from before the first label had nobody to ask, so they are sent whole.
        due = [labels[at] if known[at] else rows[at] for at in range(sent, count)]
        if service.observe(stream.name, due)["accepted"] != len(due):
            raise AssertionError("A label was not joined to its prediction.")
        asked, sent = np.flatnonzero(known == count).tolist(), count
        replies = service.predict(stream.name, [{"id": at, "x": rows[at]["x"]} for at in asked])
        said[asked] = [reply["probabilities"].get(POSITIVE, 0) for reply in replies]
    return said


def areas(service: Service, stream: Stream, step: int) -> dict[str, float]:
    positive = (stream.frame["y"] == POSITIVE).to_numpy()
    known = peers.labels_known(len(positive), step, DELAY)
    said = {"driftline": by_driftline(service, stream, known)}
    said |= {name: peer(stream, known)[:, 1] for name, peer in PEERS.items()}
    scored = positive[WARM_UP:]
    say(f"{stream.name}: {scored.sum():,} of {len(scored):,} scored rows ({scored.mean():.2%}) are positive.")
    return {name: float(average_precision_score(scored, each[WARM_UP:])) for name, each in said.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_choices(parser)
    parser.add_argument("--step", type=int, default=10, help="rows in one request")
    parser.add_argument("--seed", type=int, default=0, help="of the thinning")
    args = parser.parse_args()
    say(
        f"The area under the precision-recall curve after the first {WARM_UP:,} rows; more is better. "
        f"Rows are predicted {args.step} at a time, without the labels of the {DELAY:,} before them."
    )
    with serving() as service:
        contest(
            {stream.name: areas(service, stream, args.step) for stream in islice(streams(args), args.first)},
            higher_wins=True,
        )


if __name__ == "__main__":
    main()
