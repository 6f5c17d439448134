#!/usr/bin/env bash
# Run a command beside a real one-node SLURM cluster that has two stand-in GPUs.
#
#   sudo apt-get install slurm-wlm munge iproute2
#   sudo tests/cluster/one_node_slurm.sh COMMAND...
#
# The cluster lives in network, mount and process namespaces of its own: it listens on loopback
# only, changes nothing on the machine, and ends with the command.
set -euo pipefail

if [ "${1-}" != --inside ]; then
    [ $# -gt 0 ] || { echo "usage: $0 COMMAND..." >&2; exit 2; }
    exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" --inside "$@"
fi
shift
export PATH=$PATH:/usr/sbin

ip link set lo up
# Name resolution returns no IPv4 address on a host whose only one is 127.0.0.1.
ip addr add 127.0.0.2/8 dev lo

# The default paths, because Snakemake's job steps drop SLURM_CONF.
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mount -t tmpfs -o mode=755 tmpfs /run
state=/run/slurm
mkdir -p /run/munge $state/controller $state/node
mknod $state/gpu0 c 1 3
mknod $state/gpu1 c 1 3
echo "Name=gpu Type=standin File=$state/gpu[0-1]" >/etc/slurm/gres.conf
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
MinJobAge=3600
GresTypes=gpu
NodeName=localhost CPUs=8 RealMemory=64000 Gres=gpu:standin:2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=gpu Nodes=ALL State=UP
CONF

(umask 077 && head -c 256 /dev/urandom >$state/munge.key)
munged --force --key-file=$state/munge.key --log-file=$state/munge.log \
    --pid-file=$state/munge.pid --seed-file=$state/munge.seed
slurmctld
slurmd -N localhost

for _ in $(seq 60); do
    if [ "$(sinfo --noheader --partition main --format %T 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.5
done
echo "The cluster did not start:" >&2
tail $state/*.log >&2
exit 1
