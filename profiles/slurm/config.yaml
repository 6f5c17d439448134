executor: slurm
jobs: 100
local-cores: 2
retries: 2 # each with twice the memory and time; training resumes
latency-wait: 60
slurm-status-command: squeue # with sacct, a cancelled job hangs the run
slurm-no-account: true # delete this line when you set slurm_account

# Your cluster's names go here, and nowhere else.
default-resources:
  model_gpus: 1 # 0 on a cluster without GPUs
  # slurm_account: my_project
  # slurm_partition: cpu # for jobs without a GPU
  # gpu_partition: gpu # for jobs with one
  # gpu_type: a100
