"""Adds up device time over a folder of clprof's Parquet files, on a Dask cluster, and prints it as CSV.

clprof convert logs/ --to parquet -o parquet/
python query_parquet.py parquet/ --by rank
"""

import argparse
import sys
from typing import Any

import dask.dataframe as dd
from distributed import Client, LocalCluster

LOOPBACK = "127.0.0.1"


def local_cluster() -> Any:
    """Two worker processes that no other machine can reach."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        # Even with no dashboard, the scheduler serves a health check, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
    )


def device_time(folder: str, key: str) -> Any:
    """A pandas table of calls and total time for each value of the column `key`, the largest first."""
    commands = dd.read_parquet(
        folder,
        columns=[key, "duration_ns"],
        filters=[("status", "==", "ok")],
        # Otherwise integers with nulls become floats, which cannot hold nanoseconds since 1970.
        dtype_backend="pyarrow",
    )
    totals = commands.groupby(key, dropna=False)["duration_ns"].agg(["count", "sum"]).compute()
    return totals.set_axis(["calls", "total_ns"], axis="columns").sort_values("total_ns", ascending=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Device time over a folder of clprof's Parquet files.")
    parser.add_argument("folder")
    parser.add_argument(
        "--by", default="name", choices=["name", "rank", "host", "kind", "operator", "source"]
    )
    arguments = parser.parse_args()
    with local_cluster() as cluster, Client(cluster) as client:
        print(f"querying on {len(client.nthreads())} workers: {' '.join(client.nthreads())}", file=sys.stderr)
        device_time(arguments.folder, arguments.by).to_csv(sys.stdout)


if __name__ == "__main__":
    main()
