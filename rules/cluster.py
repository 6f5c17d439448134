"""What each job asks of the machine or the cluster. The cluster's names are in its profile."""

CLUSTER_THREADS = 4


class Cluster:
    def __init__(self, workflow, wants_gpu):
        defaults = workflow.resource_settings._parsed_default_resources
        self.profile = {name: resource.raw for name, resource in defaults.items()}
        self.gpus = int(self.profile["model_gpus"]) if "model_gpus" in self.profile else None
        self.asks_for_gpu = bool(self.gpus) and wants_gpu
        # On one machine a model's job takes every core, and so has the GPU to itself.
        self.threads = (workflow._cores or 1) if self.gpus is None else CLUSTER_THREADS

    def cpu_job(self, gigabytes, minutes):
        """Each retry gets twice the memory and time of the attempt before it."""
        return {
            "mem_mb": lambda wildcards, attempt: 1000 * gigabytes * 2 ** (attempt - 1),
            "disk_mb": 0,  # Jobs write to the shared file system only.
            "runtime": lambda wildcards, attempt: minutes * 2 ** (attempt - 1),
        }

    def model_job(self, gigabytes, minutes):
        """A job that runs a model. No other kind gets a GPU, or waits in the GPU partition."""
        resources = self.cpu_job(gigabytes, minutes)
        if self.asks_for_gpu:
            resources["gpu"] = 1
            for ours, slurms in [("gpu_partition", "slurm_partition"), ("gpu_type", "gpu_model")]:
                if self.profile.get(ours):
                    resources[slurms] = self.profile[ours]
        return resources
