#!/bin/sh
# The first process of a machine's namespaces. It builds a root in memory around the host's /usr, prints its own pid
# as the host sees it, and lives until its standard input closes. The kernel then ends everything else in the machine.
set -eu
read -r pid _ </proc/self/stat

mount -n -t tmpfs -o mode=755 machine /run
cd /run
mkdir -p usr dev proc etc root var/run var/log var/etc var/db
mkdir -m 1777 tmp var/tmp
# Links are relative, so that they also hold when the host follows them through /proc/PID/root.
ln -s var/run run
for name in bin sbin lib lib64; do
	if [ -L "/$name" ]; then
		ln -s "usr/$name" "$name"
	elif [ -d "/$name" ]; then
		mkdir "$name"
		mount -n --bind -o ro "/$name" "$name"
	fi
done
mount -n --bind -o ro /usr usr
mount -n -t tmpfs -o mode=755 local usr/local
# Each argument is a further folder of programs. A build may name its libraries by their full path, so it keeps its place.
for prefix; do
	mkdir -p ".$prefix"
	mount -n --bind -o ro "$prefix" ".$prefix"
done
mount -n -t proc proc proc
touch dev/null dev/urandom dev/random
for name in null urandom random; do mount -n --bind "/dev/$name" "dev/$name"; done
ln -s ../proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
for name in passwd group ld.so.cache services protocols php; do
	if [ -e "/etc/$name" ]; then cp -RL "/etc/$name" etc/; fi
done

echo fw.home.arpa >/proc/sys/kernel/hostname
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
echo 1 >/proc/sys/net/ipv4/conf/all/promote_secondaries

# With SIGCHLD ignored, the kernel reaps the daemons that end.
exec chroot . env --ignore-signal=CHLD sed --unbuffered "s/^/$pid/"
