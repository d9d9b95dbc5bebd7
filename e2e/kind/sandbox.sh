#!/usr/bin/env bash
# sandbox.sh COMMAND... runs a command, and podman for it, in namespaces of their own. They have no link to the
# machine's network, a /dev without disks, and their own /etc, /usr, /var and /run. All of it ends with the command.
#
#   SANDBOX_STATE   an empty folder for what is written meanwhile, which is removed at the end
#   SANDBOX_IMAGES  the folder of buildah's images, which podman only reads
#   SANDBOX_PODMAN  the prefix of podman's package
#   SANDBOX_DEBIAN  a Debian root file system that has nft and catatonit
set -euo pipefail

state=${SANDBOX_STATE:?} images=${SANDBOX_IMAGES:?} podman=${SANDBOX_PODMAN:?} debian=${SANDBOX_DEBIAN:?}
here=$(dirname "${BASH_SOURCE[0]}")

# hierarchies prints the controllers, the folder and this process's cgroup of each hierarchy.
hierarchies() {
  local controllers path name
  while IFS=: read -r _ controllers path; do
    name=${controllers#name=}
    echo "${controllers:-unified} /sys/fs/cgroup/${name:-unified} $path"
  done </proc/self/cgroup
}

# supervise makes cgroups below the caller's own, so that the caller's limits still hold, and cleans up.
supervise() {
  local controllers folder path parent
  cgroups=() child=
  trap finish EXIT
  trap 'exit 130' INT TERM HUP
  while read -r controllers folder path; do
    [[ -d $folder ]] || continue
    parent=$folder${path%/}
    mkdir "$parent/capv-rs-kind-$$"
    cgroups+=("$parent/capv-rs-kind-$$")
    if [[ $controllers == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"${cgroups[-1]}/cpuset.cpus"
      cat "$parent/cpuset.mems" >"${cgroups[-1]}/cpuset.mems"
    fi
  done < <(hierarchies)
  (
    for folder in "${cgroups[@]}"; do echo "$BASHPID" >"$folder/cgroup.procs"; done
    SANDBOX_ENTERED=1 exec setpriv --pdeathsig KILL \
      unshare --net --mount --pid --cgroup --uts --ipc --fork --kill-child --mount-proc --propagation private "$0" "$@"
  ) <&0 &
  child=$!
  wait "$child"
}

finish() {
  local folder
  trap '' INT TERM HUP
  # The end of a PID namespace's first process ends all the others.
  if jobs -pr | grep -qx "$child"; then kill -KILL "$child"; fi
  wait 2>/dev/null
  for folder in "${cgroups[@]}"; do
    for _ in {1..300}; do
      find "$folder" -depth -type d -exec rmdir {} + 2>/dev/null && continue 2
      sleep 0.2
    done
    echo "sandbox: $folder is still in use" >&2
  done
  rm -rf "$state"
}

mount_cgroups() {
  local controllers folder
  mount -t sysfs sysfs /sys
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while read -r controllers folder _; do
    mkdir "$folder"
    if [[ $controllers == unified ]]; then
      mount -t cgroup2 cgroup2 "$folder"
    else
      mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "$folder"
    fi
  done < <(hierarchies)
}

# A privileged container is given all of /dev.
mount_devices() {
  local device name major minor
  mount -t tmpfs -o mode=755 tmpfs /dev
  for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0; do
    IFS=: read -r name major minor <<<"$device"
    mknod -m 666 "/dev/$name" c "$major" "$minor"
  done
  mkdir /dev/{pts,shm,mqueue}
  mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
  mount -t tmpfs tmpfs /dev/shm
  mount -t mqueue mqueue /dev/mqueue
  ln -s pts/ptmx /dev/ptmx
  ln -s /proc/self/fd /dev/fd
  ln -s fd/0 /dev/stdin
  ln -s fd/1 /dev/stdout
  ln -s fd/2 /dev/stderr
}

mount_folders() {
  local name
  mount -t tmpfs tmpfs /run
  for name in etc usr var; do
    mkdir -p "$state/$name"/{upper,work}
    mount -t overlay -o "lowerdir=/$name,upperdir=$state/$name/upper,workdir=$state/$name/work" overlay "/$name"
  done
  # kind binds the first.
  mkdir -p /lib/modules "$state/tmp"
  rm -f /etc/resolv.conf
  echo 'nameserver 127.0.0.1' >/etc/resolv.conf
  mount --make-rshared /
}

configure_podman() {
  local libraries
  mkdir -p /etc/containers "$images"
  ln -s "$podman" /run/podman-package
  cp "$here/containers.conf" "$podman/etc/containers/policy.json" /etc/containers/
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/buildah"\n' "$images" >/etc/containers/build-storage.conf
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/containers/storage"\n[storage.options]\nadditionalimagestores = ["%s"]\n' \
    "$state/containers" "$images" >/etc/containers/storage.conf
  # netavark runs nft, which the machine need not have.
  libraries=$debian/usr/lib/$(uname -m)-linux-gnu
  printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$libraries"/ld-linux-*.so.? "$libraries" "$debian/usr/sbin/nft" >/usr/local/sbin/nft
  chmod +x /usr/local/sbin/nft
  export PATH=$podman/bin:/usr/local/sbin:$PATH TMPDIR=$state/tmp PODMAN_IGNORE_CGROUPSV1_WARNING=1
  export CONTAINERS_CONF=/etc/containers/containers.conf CONTAINERS_STORAGE_CONF=/etc/containers/storage.conf
}

if [[ -z ${SANDBOX_ENTERED:-} ]]; then
  supervise "$@"
else
  ip link set lo up
  mount_cgroups
  mount_devices
  mount_folders
  configure_podman
  exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio "$debian/usr/bin/catatonit" -- "$@"
fi
