"""Inside the test cluster: run a command twice, cancelling the first training job on the way.

Between the two, the results are set aside. Writes what SLURM was asked for to cluster.json.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

FIELDS = {"id": "JobID", "comment": "Comment", "state": "State", "partition": "Partition"}
FIELDS |= {"gpus": "tres-per-job", "memory": "MinMemory", "time": "TimeLimit"}
DEADLINE = time.monotonic() + 700


def jobs():
    columns = ",".join(f"{field}:|" for field in FIELDS.values())
    listing = subprocess.check_output(
        ["squeue", "-h", "-t", "all", "-S", "i", "-O", columns], text=True
    )
    return [dict(zip(FIELDS, line.split("|"), strict=False)) for line in listing.splitlines()]


first, cancelled = subprocess.Popen(sys.argv[1:]), False
while first.poll() is None and time.monotonic() < DEADLINE:
    for job in [] if cancelled else jobs():
        if job["comment"].startswith("rule_train") and job["state"] == "RUNNING":
            cancelled = not subprocess.check_call(["scancel", job["id"]])
    time.sleep(0.5)
if first.poll() != 0:
    sys.exit("The workflow failed or hung.")

submitted = jobs()
Path("results").rename("first_results")
subprocess.check_call(sys.argv[1:])
Path("cluster.json").write_text(
    json.dumps({"first": submitted, "second": jobs()[len(submitted) :]})
)
