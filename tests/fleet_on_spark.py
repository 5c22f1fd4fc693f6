"""examples/fleet.py on two executors. `make test-fleet` runs this, and `make test` does not."""
import json
import os

from support.conda import conda_tool
from support.fleet import record_hosts
from support.tools import BUILD, ROOT, convert, pgokit, run


def test_spark_gives_the_profile_of_the_recordings(tmp_path):
    (program, _), recordings = record_hosts(tmp_path, 8)
    (idle := tmp_path / "idle.data").touch()
    for host, recording in enumerate(recordings[4:]):
        (folder := tmp_path / "hosts" / str(host)).mkdir(parents=True)
        pgokit("convert", "-f", "counts", "-o", folder / "20200101T000000.000Z-a.counts", recording)
    (tmp_path / "hosts/idle").mkdir()
    submit = conda_tool("spark-submit")
    (home,) = {path.resolve() for path in submit.parent.parent.glob("lib/*/site-packages/pyspark")}
    # A worker keeps its files below SPARK_HOME, so that is a folder of links.
    (tmp_path / "spark").mkdir()
    for part in home.iterdir():
        (tmp_path / "spark" / part.name).symlink_to(part)
    (tmp_path / "events").mkdir()
    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "eventLog.enabled": "true",
                "eventLog.dir": tmp_path / "events", "eventLog.compress": "false",
                "eventLog.rolling.enabled": "false", "scheduler.minRegisteredResourcesRatio": 1,
                "cores.max": 2, "scheduler.maxRegisteredResourcesWaitingTime": "120s"}
    run(submit, "--master", "local-cluster[2,1,1024]",
        *(f"--conf=spark.{name}={value}" for name, value in settings.items()),
        ROOT / "examples/fleet.py", tmp_path / "fleet.counts", *recordings[:4], tmp_path / "hosts",
        idle, cwd=tmp_path, timeout=600, env=os.environ | {
            "PATH": f"{BUILD}:{submit.parent}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "SPARK_HOME": str(tmp_path / "spark"),
            "SPARK_SCALA_VERSION": "2.13", "PYSPARK_PYTHON": str(submit.with_name("python"))})

    (log,) = (tmp_path / "events").glob("app-*")
    tasks = [each for each in map(json.loads, log.read_text().splitlines())
             if each["Event"] == "SparkListenerTaskEnd"]
    assert len({each["Task Info"]["Executor ID"] for each in tasks}) == 2
    assert len({each["Stage ID"] for each in tasks}) > 1

    for format in "llvm", "bolt":
        convert(program, format, tmp_path / "direct", *recordings)
        convert(program, format, tmp_path / "stored", tmp_path / "fleet.counts")
        assert (tmp_path / "stored").read_bytes() == (tmp_path / "direct").read_bytes()
