#!/bin/sh
# Builds a small Debian or Ubuntu server (systemd, sshd, kexec, GRUB) in the folder $1, for the SSH tests. Needs root.
set -eu
mkdir -p "$1"
cd "$1"
. /etc/os-release
kernel=linux-image-cloud-amd64
[ "$ID" = debian ] || kernel=linux-image-virtual
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

server="systemd-sysv,dbus,kmod,busybox,openssh-server,kexec-tools,grub2-common,grub-pc-bin,tiny-initramfs,$kernel"
other_boots=dracut-core,initramfs-tools-core,cryptsetup,tpm2-tools,libtss2-rc0,lvm2,btrfs-progs

# The guest takes its packages from wherever this machine does.
mmdebstrap --quiet --variant=essential --include="$server,$other_boots" \
    --customize-hook='chroot "$1" sh -c '\''
        release=$(ls /lib/modules)
        dracut --quiet --no-hostonly --no-compress --drivers "virtio_pci virtio_blk dm_crypt xts" \
            --modules "base systemd systemd-initrd dracut-systemd kernel-modules rootfs-block crypt tpm2-tss" \
            --install "$(ls /usr/lib/*/cryptsetup/*systemd-tpm2.so)" /tmp/dracut $release &&
        printf "MODULES=list\nCOMPRESS=gzip\nCOMPRESSLEVEL=1\n" > /etc/initramfs-tools/conf.d/test &&
        mkinitramfs -o /tmp/initramfs-tools $release'\'' && mv "$1"/tmp/dracut "$1"/tmp/initramfs-tools .' \
    --setup-hook='rm -f "$1"/etc/apt/sources.list; cp -a /etc/apt/sources.list* /etc/apt/trusted.gpg.d "$1"/etc/apt/' \
    --aptopt="$(apt-config dump Acquire | grep -Ei 'proxy|verify|cainfo' || echo 'Acquire::Retries "3";')" \
    --skip=check/signed-by "$VERSION_CODENAME" "$root"

rm -f key key.pub
# Under emulation, a login by ECDSA takes a quarter less time than one by Ed25519.
ssh-keygen -q -t ecdsa -N '' -C test -f key
install -D -m 600 key.pub "$root/root/.ssh/authorized_keys"
echo "server $(cut -d ' ' -f 1,2 "$root/etc/ssh/ssh_host_ecdsa_key.pub")" > known_hosts
echo 'UsePAM no' > "$root/etc/ssh/sshd_config.d/test.conf"
echo LOAD_KEXEC=false > "$root/etc/default/kexec"
echo server > "$root/etc/hostname"
# The disk is virtio, since QEMU's emulated NVMe drive now and then stops answering.
chroot "$root" sh -c 'release=$(ls /lib/modules); mktirfs -m no -M no --include-modules=virtio_pci,virtio_blk -o /boot/initrd.img-$release $release'
cat > "$root/etc/systemd/system/network.service" <<'UNIT'
[Unit]
Before=ssh.service
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'modprobe -a virtio_pci virtio_net; busybox ip addr add 10.0.2.15/24 dev eth0; busybox ip link set eth0 up'
[Install]
WantedBy=multi-user.target
UNIT
chroot "$root" systemctl -q enable network.service
# Emulation is slow, so start only what the tests need.
chroot "$root" systemctl -q mask getty.target systemd-logind.service timers.target e2scrub_reap.service ldconfig.service \
    systemd-journal-catalog-update.service systemd-sysusers.service systemd-random-seed.service systemd-binfmt.service \
    dev-hugepages.mount dev-mqueue.mount sys-kernel-debug.mount sys-kernel-tracing.mount kexec-load.service kexec.service \
    modprobe@.service kmod-static-nodes.service sys-fs-fuse-connections.mount sys-kernel-config.mount systemd-update-utmp.service \
    systemd-update-utmp-runlevel.service systemd-tmpfiles-setup-dev.service systemd-journal-flush.service systemd-pstore.service \
    systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket systemd-udev-trigger.service \
    lvm2-monitor.service lvm2-lvmpolld.socket dm-event.socket blk-availability.service
# Only this generator is needed: it reads systemd.wants and systemd.mask from the kernel's command line.
find "$root/lib/systemd/system-generators" -type f ! -name systemd-debug-generator -delete
# The tests log in some thousand times. So sshd does not load itself again for each, and the shell is a small one.
echo SSHD_OPTS=-r > "$root/etc/default/ssh"
chroot "$root" usermod --shell /bin/sh root
# QEMU loads GRUB's core, which reads the rest from the disk. The one-time choice works as in Debian's grub.cfg.
mkdir -p "$root/boot/grub"
cp -r "$root/usr/lib/grub/i386-pc" "$root/boot/grub/"
chroot "$root" grub-editenv /boot/grub/grubenv create
chroot "$root" grub-mkimage -O i386-pc -p '(hd0)/boot/grub' biosdisk ext2 normal > grub.img
cat > "$root/boot/grub/grub.cfg" <<CONFIG
load_env
set default=0
if [ "\$next_entry" ]; then
    set default="\$next_entry"
    set next_entry=
    save_env next_entry
fi
set timeout=0
# With a password, an entry that is not unrestricted waits for a login.
set superusers=admin
password admin only-for-tests
menuentry default --unrestricted {
    linux /boot/$(basename "$root"/boot/vmlinuz-*) root=/dev/vda rw console=ttyS0 quiet norandmaps cryptomgr.notests no_timer_check
    initrd /boot/$(basename "$root"/boot/initrd.img-*)
}
if [ -f \$prefix/custom.cfg ]; then source \$prefix/custom.cfg; fi
CONFIG
cp "$root"/boot/vmlinuz-* vmlinuz
cp "$root"/boot/initrd.img-* initrd
mkfs.ext4 -qF -d "$root" disk.partial 1G
# The same server on an encrypted disk, which dracut unlocks. The key is derived cheaply, since emulation is slow.
cp dracut "$root"/boot/initrd.img-*
mkfs.ext4 -qF -d "$root" encrypted 800M
truncate -s +8M encrypted
mv encrypted "$root"
printf only-for-tests | chroot "$root" cryptsetup reencrypt -q --encrypt --disable-locks --reduce-device-size 8M \
    --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --key-size 256 --key-file - /encrypted
mv "$root/encrypted" .
mv disk.partial disk
chown -R "${SUDO_UID:-0}" .
