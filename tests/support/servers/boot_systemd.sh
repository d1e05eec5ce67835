# Becomes systemd, inside the new namespaces that systemd.py has made.
# Arguments: a scratch folder, and then the mount points of the control groups.
set -eu
[ $$ = 1 ] || { echo "this must be the first process of a new namespace"; exit 1; }
scratch=$1/layers
shift
mkdir "$scratch"
mount -t tmpfs layers "$scratch"

# Whatever systemd or a test writes lands in memory.
for folder in etc var opt srv; do
    mkdir "$scratch/$folder" "$scratch/$folder.work"
    mount -t overlay "$folder" -o "lowerdir=/$folder,upperdir=$scratch/$folder,workdir=$scratch/$folder.work" "/$folder"
done
for folder in /run /etc/systemd/system; do
    mount -t tmpfs -o mode=755 empty "$folder"
done

# The kernel's settings and the host's devices stay out of reach.
mkdir -p "$scratch/dev"
mount -t tmpfs -o mode=755 devices "$scratch/dev"
for device in null zero random urandom; do
    : > "$scratch/dev/$device"
    mount --bind "/dev/$device" "$scratch/dev/$device"
done
ln -s /proc/self/fd "$scratch/dev/fd"
mount --rbind "$scratch/dev" /dev
mount -t proc proc /proc
mount --bind -o ro /proc/sys /proc/sys
mount -t sysfs -o ro sysfs /sys
[ "$1" = /sys/fs/cgroup ] || mount -t tmpfs -o mode=755 groups /sys/fs/cgroup
for point in "$@"; do
    mkdir -p "$point"
    case $point in
        */systemd) mount -t cgroup -o none,name=systemd cgroup "$point" ;;
        *) mount -t cgroup2 cgroup2 "$point" ;;
    esac
done
# Read-only, so that systemd cannot mount the host's controllers here.
[ "$1" = /sys/fs/cgroup ] || mount -o remount,ro /sys/fs/cgroup
ip link set lo up

# The only units are the journal, the bus and polkit.
cd /etc/systemd/system
for unit in systemd-journald.socket dbus.socket dbus.service; do
    cp "/lib/systemd/system/$unit" .
done
for target in sysinit basic sockets shutdown; do
    printf '%s\n' '[Unit]' DefaultDependencies=no > "$target.target"
done
printf '%s\n' '[Unit]' 'Requires=systemd-journald.service dbus.service' 'After=systemd-journald.service dbus.service' \
    > multi-user.target
printf '%s\n' '[Unit]' DefaultDependencies=no Requires=systemd-journald.socket After=systemd-journald.socket \
    '[Service]' Type=notify ExecStart=/lib/systemd/systemd-journald StandardOutput=null > systemd-journald.service
printf '%s\n' '[Service]' Type=dbus BusName=org.freedesktop.PolicyKit1 'ExecStart=/usr/lib/polkit-1/polkitd --no-debug' \
    > polkit.service
printf '%s\n' '[Journal]' Storage=volatile ReadKMsg=no Audit=no > /etc/systemd/journald.conf
mkdir -p /run/no-generators /run/log/journal
chgrp systemd-journal /run/log/journal
chmod 2755 /run/log/journal
cd /
exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_time env -i container=tests \
    SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/run/no-generators \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/no-generators /lib/systemd/systemd --unit=multi-user.target
