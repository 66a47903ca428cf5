"""Where Spark pays: one log from Parquet through each verb, in this process and on a local cluster.

`python -m studies.bench.cluster [EVENTS ...]` prints the table of docs/spark.md. Both sides have
`adjust=False`: with the default, Spark would fit to a smaller sample, and so do less work.
"""

import os
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

import trailwise as tw
from studies.bench.networks import SEED
from studies.bench.reading import make_log, page_ids
from studies.bench.timing import timed


@contextmanager
def local_cluster(folder, java="", attempts=1):
    """A session with two worker processes of one core and 1 GB, on loopback, with its files in `folder`."""
    import pyspark
    from py4j.protocol import Py4JJavaError
    from pyspark.sql import SparkSession

    jars, folder = Path(pyspark.__file__).parent / "jars", Path(folder)
    # Workers keep their logs under SPARK_HOME, so that is made here too.
    (home := folder / "home").mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(jars.parent / name)
    (home / "RELEASE").touch()
    java = f"-Djava.io.tmpdir={folder} -XX:-UsePerfData {java}"
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": next(jars.glob("scala-library-*")).stem.split("-")[2].rsplit(".", 1)[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder),
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.task.maxFailures": str(attempts),
        "spark.log.level": "ERROR",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
    }
    with patch.dict(os.environ, environment):
        session = SparkSession.builder.config(map=settings).getOrCreate()
        gateway = session.sparkContext._gateway
        try:
            yield session
        except Py4JJavaError as error:  # its text lives in the JVM, which is about to end
            raise RuntimeError(str(error)) from None
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()  # the JVM ends with its input
            gateway.proc.wait(60)
            pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None


_TICKS = {}  # by process. Spark ends idle workers, and their time would be lost with them


def cpu_seconds():
    """Of this process and all that have been seen below it: the JVMs and their Python workers. Linux only."""
    found = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rsplit(")", 1)[1].split()
            found[int(file.parent.name)] = int(fields[1]), int(fields[11]) + int(fields[12])
    waiting = [os.getpid()]
    for process in waiting:
        _TICKS[process] = found[process][1]
        waiting += [child for child, (parent, _) in found.items() if parent == process]
    return sum(_TICKS.values()) / os.sysconf("SC_CLK_TCK")


def analysis(data, pages):
    """The seconds of each stage, of all, and of all on the processors; and the figures that they give."""
    ideas, seconds = ["same(topic)", "toward(size)"], []

    clock = time.process_time if isinstance(data, Path) else cpu_seconds
    start = clock()

    def stage(function):
        took, result = timed(function)
        seconds.append(took)
        clock()  # before an idle worker ends
        return result

    network = stage(lambda: tw.read_events(data, trail="user", node="page", time="time").with_nodes(pages))
    ranked = stage(lambda: tw.rank(network, ideas))
    adhered = stage(lambda: tw.adherence(network, ideas, adjust=False))
    options = {"sample": 500, "runs": 100, "adjust": False}
    compared = stage(lambda: tw.compare(network.split("device"), ideas, **options))
    tables = ranked.table["log_evidence"], adhered.table["adherence_low"], compared.table["score"]
    return [*seconds, sum(seconds), clock() - start], np.concatenate(tables)


def main(sizes):
    print("| Events | Where | `read_events` | `rank` | `adherence` | `split`, `compare` | In all | CPU |")
    print("|---:|---|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, local_cluster(folder) as spark:
        for turn, events in enumerate([10_000, *sizes]):  # the first turn warms up
            nodes, path = max(events // 100, 1000), Path(folder) / f"{turn}.parquet"
            make_log(path, events, nodes=nodes, seed=SEED)
            pages = {
                "page": page_ids(np.arange(nodes)),
                "topic": np.arange(nodes) % 20,
                "size": 1 + np.arange(nodes) % 7,
            }
            local, spread = (analysis(data, pages) for data in (path, spark.read.parquet(str(path))))
            np.testing.assert_allclose(spread[1], local[1], rtol=1e-9, atol=1e-12)
            for where, (seconds, _) in {"local": local, "Spark": spread}.items() if turn else ():
                cells = " | ".join(f"{value:.2f} s" for value in seconds)
                print(f"| {events:,} | {where} | {cells} |", flush=True)


if __name__ == "__main__":
    main([int(float(size)) for size in sys.argv[1:]] or [100_000, 1_000_000, 10_000_000])
