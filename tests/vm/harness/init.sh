#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It reads scripts from the console, each as lines of base64 ended by
# a dot, and answers in lines that start with @, which sets them apart from kernel messages.

/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# As under systemd. Until some controller is on, new cgroups lack perf_event too.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mount -t tmpfs -o mode=1777 tmpfs /tmp
mkdir -p /run /dev/shm
mount -t tmpfs -o mode=1777 tmpfs /dev/shm
stty -echo

echo "@ready"
while :; do
    while read -r line && [ "$line" != . ]; do
        echo "$line"
    done >/run/script.base64
    base64 -d /run/script.base64 >/run/script
    (cd /tmp && exec sh -e /run/script) </dev/null >/run/out 2>/run/err
    status=$?
    for stream in out err; do
        if [ -s /run/$stream ]; then
            base64 /run/$stream | sed "s/^/@$stream /"
        fi
    done
    echo "@status $status"
done
