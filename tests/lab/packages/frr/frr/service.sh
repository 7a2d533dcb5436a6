#!/bin/sh
# Stops, restarts or reloads FRR's daemons.

stop() {
	for file in /var/run/frr/*.pid; do
		[ -f "$file" ] || continue
		pid=$(cat "$file")
		kill "$pid" 2>/dev/null
		tries=0
		while kill -0 "$pid" 2>/dev/null && [ $((tries += 1)) -lt 1000 ]; do sleep 0.01; done
		rm -f "$file"
	done
}

case $1 in
stop) stop ;;
restart)
	stop
	install -d -o frr -g frr /var/run/frr /var/lib/frr
	# Each daemon sizes its tables by this limit.
	ulimit -n 1024
	for daemon in $(cat /var/etc/frr/daemons); do
		"/usr/local/lib/frr/$daemon" --daemon --vty_port 0
	done
	vtysh --boot
	;;
reload) /usr/local/lib/frr/frr-reload.py --reload --stdout --bindir /usr/local/bin --confdir /var/etc/frr /var/etc/frr/frr.conf ;;
esac
