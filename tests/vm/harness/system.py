"""An x86 guest with a whole Debian in it, for what a system's administrator would do."""

import shlex

from . import debian
from .guest import X86, Guest


class System(Guest):
    def __init__(self, kernel, initramfs):
        qemu, arguments = X86
        share = f"local,path={kernel.root},mount_tag=root,security_model=none,readonly=on"
        super().__init__((f"{qemu} -virtfs {share}", arguments), kernel, initramfs)

    def prepare(self):
        self.run(f"""
            for module in {" ".join(debian.ROOT_MODULES)}; do insmod /modules/$module.ko; done
            mkdir /lower /upper /work /debian
            mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 root /lower
            mount -t overlay -o lowerdir=/lower,upperdir=/upper,workdir=/work overlay /debian
            ln -s /proc/self/fd /dev/fd
            for folder in dev proc sys; do mount -o rbind /$folder /debian/$folder; done
            cp -a /usr/local /debian/usr; cp -a /kmod /debian/root
            cp /lower/usr/share/base-passwd/passwd.master /debian/etc/passwd
            cp /lower/usr/share/base-passwd/group.master /debian/etc/group
            ip link set lo up""")

    def as_root(self, script):
        """Runs a script that must succeed, in that Debian."""
        return self.run("PATH=$PATH:/usr/sbin chroot /debian /bin/bash -ec "
                        + shlex.quote(f"cd /root; {script}"))
