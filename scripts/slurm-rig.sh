#!/bin/bash
# A real Slurm of one node, for tests. It needs root, and neither systemd nor cgroups.
# Its daemons live in network, host name and mount namespaces of their own, and keep all their files in $SADHANA_TEST_RIG.
#
#   slurm-rig.sh up [--sacct]    start it; --sacct adds MariaDB and slurmdbd
#   slurm-rig.sh run COMMAND...  run a client, such as sbatch or pytest, inside it
#   slurm-rig.sh stop DAEMON     end one daemon, as in an outage
#   slurm-rig.sh start DAEMON    start that daemon again
#   slurm-rig.sh down            cancel every job, end the daemons and remove the files
set -euo pipefail

export SADHANA_TEST_RIG=${SADHANA_TEST_RIG:-${TMPDIR:-/tmp}/sadhana-slurm-rig}
export PATH=$PATH:/usr/sbin:/sbin
rig=$SADHANA_TEST_RIG

fail() {
  echo "slurm-rig: $*" >&2
  exit 1
}

enter() {
  exec nsenter --target "$(<"$rig/pids/namespaces")" --net --uts --mount --wd="$PWD" -- "$@"
}

inside() { (enter "$@"); }

within_a_minute() {
  local deadline=$((SECONDS + 60))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}

await() { within_a_minute "$@" || fail "gave up waiting for: $*. The logs are in $rig/logs."; }
has_ended() { ! grep -qs '^State:\s*[^Z[:space:]]' "/proc/$1/status"; }
node_is_up() { inside sinfo --noheader --format=%t | grep -qxE 'idle|mix|alloc'; }
queue_is_empty() { [[ -z $(inside squeue --noheader) ]]; }

start() {
  local command
  case $1 in
    munged) command=(munged --foreground --force --key-file "$rig/munge.key" --socket "$rig/munge.socket"
      --pid-file "$rig/munged.pid" --seed-file "$rig/munge.seed") ;;
    mariadbd) command=(mariadbd --no-defaults --user root --datadir "$rig/mariadb" --socket "$rig/mariadb.socket"
      --bind-address 127.0.0.1 --skip-grant-tables --innodb-flush-log-at-trx-commit=0) ;;
    slurmdbd | slurmctld) command=("$1" -D) ;;
    slurmd) command=(slurmd -D -N node1) ;;
    *) fail "there is no daemon '$1'." ;;
  esac
  (enter setsid "${command[@]}") </dev/null &>>"$rig/logs/$1" &
  echo $! >"$rig/pids/$1"
}

stop() {
  [[ -f $rig/pids/$1 ]] || return 0
  local pid
  pid=$(<"$rig/pids/$1")
  kill "$pid" 2>/dev/null || true
  within_a_minute has_ended "$pid" || kill -KILL "$pid"
  rm "$rig/pids/$1"
}

open_namespaces() {
  setsid unshare --net --uts --mount bash -c 'touch "$0" && exec sleep infinity' "$rig/unshared" </dev/null &>"$rig/logs/namespaces" &
  echo $! >"$rig/pids/namespaces"
  await test -e "$rig/unshared"
  # Snakemake calls srun without SLURM_CONF, so the settings must be in their usual place.
  inside mount --bind "$rig/etc" /etc/slurm
  inside hostname localhost
  inside ip link set lo up
  # Slurm resolves names with AI_ADDRCONFIG, which finds nothing on a host whose only address is 127.0.0.1.
  inside ip address add 127.0.0.2/8 dev lo
}

configure() {
  cat >"$rig/etc/slurm.conf" <<END
ClusterName=rig
SlurmUser=root
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$rig/munge.socket
SlurmctldPidFile=$rig/slurmctld.pid
SlurmdPidFile=$rig/slurmd.pid
StateSaveLocation=$rig/state
SlurmdSpoolDir=$rig/spool
MailProg=/bin/true
MpiDefault=none

# Without cgroups, processes are tracked through /proc and memory limits are enforced by polling.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=task=1

# Tests should not wait for the scheduler.
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=2
ReturnToService=2

# The node claims more than the machine has, so that all the tests' jobs run at once.
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
NodeName=node1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=64 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES MaxTime=60
END
}

start_accounting() {
  cat >>"$rig/etc/slurm.conf" <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$rig/munge.socket
END
  install -m 600 /dev/stdin "$rig/etc/slurmdbd.conf" <<END
SlurmUser=root
DbdHost=localhost
AuthInfo=socket=$rig/munge.socket
PidFile=$rig/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
END
  mkdir "$rig/mariadb"
  start mariadbd
  await mariadb-admin --no-defaults --socket "$rig/mariadb.socket" ping
  start slurmdbd
  await inside sacctmgr --noheader list cluster
}

up() {
  ((EUID == 0)) || fail "it needs root."
  [[ ! -e $rig ]] || fail "$rig exists. Run '$0 down' first, or set SADHANA_TEST_RIG."
  mkdir -p "$rig"/{etc,logs,pids,spool,state}
  open_namespaces
  head --bytes 128 /dev/urandom | install -m 600 /dev/stdin "$rig/munge.key"
  start munged
  await test -S "$rig/munge.socket"
  configure
  if [[ ${1:-} == --sacct ]]; then start_accounting; fi
  start slurmctld
  start slurmd
  await node_is_up
}

down() {
  [[ -d $rig/pids ]] || return 0
  if [[ -f $rig/pids/slurmctld ]] && inside scancel --partition main; then within_a_minute queue_is_empty || true; fi
  for daemon in slurmd slurmctld slurmdbd mariadbd munged namespaces; do stop $daemon; done
  rm -r "$rig"
}

case ${1:-} in
  up | down | start | stop) "$@" ;;
  run) shift && enter "$@" ;;
  *) sed -n '2,9s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
